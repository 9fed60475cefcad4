"""Finding damage that looks like data: markers, garbage, filled gaps, clipping and what a saturated sensor does."""

from lightning_app.numerics.damage.search import Damage, Source, find_damage

__all__ = ["Damage", "Source", "find_damage"]
