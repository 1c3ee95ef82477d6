/* Two pods on one node cannot have the same port and protocol, on the same address or with either on all addresses. */
#include "sched/rules/neighbours.h"
#include "sched/rules/rules.h"

static bool ports_clash(const struct shape *a, const struct shape *b)
{
    SLICE_FOR_EACH (second, b->host_ports)
        SLICE_FOR_EACH (first, a->host_ports)
            if (first->port == second->port && first->protocol == second->protocol &&
                (!first->ip || !second->ip || first->ip == second->ip))
                return true;
    return false;
}

bool host_ports_pass(struct draft *draft, const struct podset *podset, uint32_t node)
{
    return !neighbours_clash(draft, podset, node, ports_clash);
}
