# EASY backfill: the oldest job that does not fit gets a hold at once, and others pass it only if they will not delay it.
reserveAfter: 0s
maxHolds: 1
usageHalfLife: 0s
