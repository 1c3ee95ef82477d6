/* Two pods on one node cannot have the same port and protocol, on the same address or with either on all addresses. */
#include "sched/fit/neighbours.h"
#include "sched/fit/rules.h"

static bool ports_clash(const struct shape *a, const struct shape *b)
{
    SLICE_FOR_EACH (second, b->host_ports)
        SLICE_FOR_EACH (first, a->host_ports)
            if (first->port == second->port && first->protocol == second->protocol &&
                (!first->ip || !second->ip || first->ip == second->ip))
                return true;
    return false;
}

bool host_ports_pass(struct sketch *sketch, const struct role *role, uint32_t node)
{
    return !neighbours_clash(sketch, role, node, ports_clash);
}
