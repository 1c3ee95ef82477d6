/* The hard rules written a second time, as plainly as they can be, with no index and nothing from src/sched. */
#pragma once

#include "sched/place/place.h"

/* The rule that the placement breaks, or NULL. */
const char *checker_judge(const struct cluster *cluster, const struct place_request *request,
                          const struct placement *placement);

/* Tries every subset of the members, on every node, in every order. For up to 8 members on up to 15 nodes, whose
 * unbound claims can only be provisioned. */
bool oracle_finds_placement(const struct cluster *cluster, const struct place_request *request);
