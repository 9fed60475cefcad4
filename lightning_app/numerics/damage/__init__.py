"""Finding damage that looks like data: markers, spikes, filled gaps and clipping."""

from lightning_app.numerics.damage.search import Damage, find_damage

__all__ = ["Damage", "find_damage"]
