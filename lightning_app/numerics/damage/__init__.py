"""Finding damage that looks like data: markers, garbage, filled gaps, clipping and what a saturated sensor does.

Each threshold says what it tells apart. Where it gives no derivation, its value was tuned with benchmarks/damage.py.
"""

from lightning_app.numerics.damage.search import Damage, Origin, find_damage
