#include "sched/lifecycle/state.h"

/* Members that are on their way out may yet turn out to have been evicted. */
static bool has_finished(enum state state, const struct state_facts *facts)
{
    const struct member_counts *counts = facts->counts;
    if (counts->allocated || counts->waiting)
        return false;
    return state == STATE_FINISHED ||
           (!facts->was_evicted && !counts->leaving &&
            (state == STATE_FINISHING || (facts->quorum && counts->credited + counts->failed >= facts->quorum)));
}

static bool is_finishing(enum state state, const struct state_facts *facts)
{
    const struct member_counts *counts = facts->counts;
    return (counts->bound || (counts->leaving && !facts->was_evicted)) && !counts->waiting && !counts->assumed &&
           (state == STATE_FINISHING || (counts->credited && !counts->unbound));
}

static enum state without_room(const struct state_facts *facts)
{
    if (facts->asks)
        return facts->preempts ? STATE_PREEMPTING : STATE_PENDING;
    if (facts->awaits_eviction)
        return STATE_EVICTING;
    if (facts->backs_off)
        return STATE_BACKOFF;
    return facts->is_admitted ? STATE_ADMITTED : STATE_BLOCKED;
}

/* Finish or undo. During a rolling update nobody is evicted, since the other ReplicaSets' pods are on their way. */
static enum state while_short(enum state state, const struct state_facts *facts)
{
    if (!facts->counts->needed)
        return state;
    if (!facts->grace_is_over)
        return STATE_REPAIRING;
    bool should_go = (facts->is_starting || facts->releases_survivors) && !facts->counts->live_peers;
    if (should_go && facts->may_be_deleted && !facts->must_wait)
        return STATE_EVICTING;
    if (!facts->is_starting)
        return STATE_DEGRADED;
    return should_go && !facts->may_be_deleted ? STATE_STUCK : STATE_REPAIRING;
}

enum state state_next(enum state state, const struct state_facts *facts)
{
    const struct member_counts *counts = facts->counts;
    if (has_finished(state, facts))
        return STATE_FINISHED;
    if (is_finishing(state, facts))
        return STATE_FINISHING;
    if (!counts->allocated)
        return without_room(facts);
    if (!counts->unbound && counts->bound)
        return facts->is_starting ? STATE_BOUND : STATE_RUNNING;
    if (counts->unbound && (facts->quorum_has_risen || state == STATE_RESIZED))
        return STATE_RESIZED;
    if (counts->unbound && state_is_short(state))
        return while_short(state, facts);
    if (counts->needed)
        return STATE_REPAIRING;
    return facts->awaits_prebind ? STATE_PREBIND : STATE_BINDING;
}

enum group_phase state_phase(enum state state, const struct state_facts *facts)
{
    switch (state) {
    case STATE_BLOCKED:
    case STATE_ADMITTED:
    case STATE_PENDING:
    case STATE_PREEMPTING:
    case STATE_EVICTING:
    case STATE_BACKOFF: return facts->is_admitted ? PHASE_INQUEUE : PHASE_PENDING;
    case STATE_PREBIND:
    case STATE_BINDING: return PHASE_INQUEUE;
    case STATE_BOUND:
    case STATE_RUNNING: return PHASE_RUNNING;
    case STATE_FINISHING: return PHASE_COMPLETING;
    case STATE_FINISHED: return PHASE_COMPLETED;
    case STATE_REPAIRING:
    case STATE_STUCK:
    case STATE_DEGRADED:
    case STATE_RESIZED: break;
    }
    return facts->counts->bound ? PHASE_UNKNOWN : PHASE_INQUEUE;
}
