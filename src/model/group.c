#include "model/group.h"

const char *group_phase_name(enum group_phase phase)
{
    static const char *const names[PHASE_COUNT] = {
        [PHASE_PENDING] = "Pending", [PHASE_INQUEUE] = "Inqueue",       [PHASE_RUNNING] = "Running",
        [PHASE_UNKNOWN] = "Unknown", [PHASE_COMPLETING] = "Completing", [PHASE_COMPLETED] = "Completed",
    };
    return names[phase];
}
