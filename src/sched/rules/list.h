/* Every hard rule beyond eligibility and room, in the order in which they are checked. */
#pragma once

#define FOR_EACH_RULE(X)                                                                                               \
    X(RULE_SUBGROUPS, subgroups_rule)                                                                                  \
    X(RULE_POOL_BUDGETS, pool_budgets_rule)                                                                            \
    X(RULE_ANTI_AFFINITY, anti_affinity_rule)                                                                          \
    X(RULE_HOST_PORTS, host_ports_rule)                                                                                \
    X(RULE_DISKS, disks_rule)                                                                                          \
    X(RULE_READ_WRITE_ONCE_POD, read_write_once_pod_rule)                                                              \
    X(RULE_VOLUMES, volumes_rule)                                                                                      \
    X(RULE_ATTACH_LIMITS, attach_limits_rule)                                                                          \
    X(RULE_DEVICES, devices_rule)                                                                                      \
    X(RULE_AFFINITY, affinity_rule)                                                                                    \
    X(RULE_SPREAD, spread_rule)
