# Start whatever fits, and hold nothing. A stream of small jobs can starve a large one: this is here to compare with.
reserveAfter: never
usageHalfLife: 0s
