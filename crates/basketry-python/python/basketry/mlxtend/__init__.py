"""mlxtend's functions for frequent patterns, with its signatures and results. A notebook changes only its imports."""

from .frequent_patterns import apriori, association_rules, fpgrowth, fpmax, hmine
from .preprocessing import TransactionEncoder

__all__ = ["TransactionEncoder", "apriori", "association_rules", "fpgrowth", "fpmax", "hmine"]
