# For jobs that declare their run time: the shortest go first, until a job has waited long enough to go by its age.
reserveAfter: 0s
maxHolds: 1
shortestFirst: 7h
usageHalfLife: 0s
