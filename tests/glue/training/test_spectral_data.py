"""The default method's stream of training batches."""

import torch

from lightning_app.glue.training.spectral_data import BUCKET, SpectralData
from lightning_app.numerics.simulators import Broad, Sabetta2021


def test_workers_and_a_restart_leave_the_batches_as_they_were():
    def data(workers):
        return SpectralData(Broad(max_samples=550), batch_size=1, epoch_batches=BUCKET + 2, num_workers=workers)

    plain, restarted = list(data(0).train_dataloader()), data(1)
    restarted.load_state_dict({"served": 5})
    for one, other in zip(plain[5:], restarted.train_dataloader(), strict=False):
        assert one.seed == other.seed and torch.equal(one.log_spectrum, other.log_spectrum)
    assert restarted.state_dict()["served"] >= BUCKET + 2


def test_training_rehearses_the_broad_prior_and_validation_does_not():
    data = SpectralData(
        Sabetta2021(magnitude=4.5, dt_s=0.0125), batch_size=1, epoch_batches=BUCKET, held_out_count=BUCKET
    )
    train, val = (
        [batch.damaged.scenes[0].dt_s == 0.0125 for batch in loader]
        for loader in (data.train_dataloader(), data.val_dataloader())
    )
    assert 0 < sum(train) < BUCKET and all(val)
