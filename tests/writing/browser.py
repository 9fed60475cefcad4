"""Reading a page as a user would."""

import re

HOSTILE = "</script><script>window.ran=1</script><img src=x onerror='window.ran=1'>\"%{x}"


def words(path):
    """What a reader sees, apart from the plots."""
    main = re.search("<main>(.*)</main>", path.read_text(encoding="utf-8"), re.DOTALL)[1]
    return " ".join(re.sub("<[^>]*>", " ", main).split())


def each(page, selector, expression):
    return page.eval_on_selector_all(selector, f"found => found.map(it => {expression})")
