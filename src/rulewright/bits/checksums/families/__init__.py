"""The families of algorithms. Each fits its parameters to a sample, given the layouts of one field."""

from rulewright.bits.checksums.families._check_digits import find_check_digits
from rulewright.bits.checksums.families._crc import find_crcs, find_keyed_crcs
from rulewright.bits.checksums.families._fletcher import find_fletcher_sums
from rulewright.bits.checksums.families._hashes import find_multiplicative_hashes, find_rotating_hashes
from rulewright.bits.checksums.families._lfsr import find_lfsr_digests
from rulewright.bits.checksums.families._linear import find_linear_maps
from rulewright.bits.checksums.families._sum_screening import find_folded_sums, find_sums

__all__ = [
    "find_check_digits",
    "find_crcs",
    "find_fletcher_sums",
    "find_folded_sums",
    "find_keyed_crcs",
    "find_lfsr_digests",
    "find_linear_maps",
    "find_multiplicative_hashes",
    "find_rotating_hashes",
    "find_sums",
]
