from lightning_app.glue.batch.workers import Workers, reason


def test_a_task_that_fails_or_whose_process_dies_costs_no_other():
    # A built-in, because a new process cannot import this file.
    tasks = ["__import__('os')._exit(9)", "1 + 1", "1 / 0", "__import__('os')._exit(9)", "2 + 2"]
    with Workers(2) as workers:
        found = dict(workers.run(eval, [(task,) for task in tasks]))
    assert (found[1], found[4]) == (2, 4)
    assert "ZeroDivisionError" in reason(found[2])
    assert "killed" in reason(found[0]) and "killed" in reason(found[3])
