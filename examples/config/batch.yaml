# For jobs that declare their run time: the shortest go first, until a job has waited long enough to go by its age.
# What was learned from finished runs corrects the declared times.
reserveAfter: 0s
maxHolds: 1
shortestFirst: 24h
guessRuntimes: true
usageHalfLife: 0s
