# Every key, none at its default.
apiVersion: muster.scheduler/v1
kind: Config
schedulerNames: [muster, batch]
nodeSelector: pool notin (web)
groupController: false
manageQueues: true
packing: spread
searchSteps: 1000000
topologyLevels: [example.com/rack, topology.kubernetes.io/zone]
reserveAfter: never
maxHolds: 2
holdPatience: 1h30m
holdIdlePercent: 10
shortestFirst: 90s
evictOverruns: true
admissionTimeout: 10m
preemption: true
minRuntime: 250ms
maxRespite: 2d
evictionsPerMinute: 100
victimTimeout: 2m
brokenGangGrace: 30s
undoBarePods: true
volumeTimeout: 5m
