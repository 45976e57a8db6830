"""The ledger: what was derived from the folder. This package alone holds SQL."""

from dropdex.ledger.database import Db, Ledger, LedgerDamaged

__all__ = ["Db", "Ledger", "LedgerDamaged"]
