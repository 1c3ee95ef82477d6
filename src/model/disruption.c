#include "model/disruption.h"

#include <string.h>

static const struct {
    const char *reason, *message;
} disruptions[] = {
    [DISRUPTION_NONE] = {"", ""},
    [DISRUPTION_PREEMPTED] = {"PreemptionByScheduler", "it was evicted to make room for other pods"},
    [DISRUPTION_UNDONE] = {"GangStartUndone", "it was evicted because its start could not be finished"},
    [DISRUPTION_RELEASED] = {"GangReleased", "it was evicted because a lost member was not replaced"},
    [DISRUPTION_OVERRUN] = {"MaxRuntimeExceeded", "it was evicted at the end of its declared run time"},
    [DISRUPTION_RESERVED] = {"NodeReserved", "it was evicted for a Reservation"},
    [DISRUPTION_OTHER] = {"Evicted", "it was evicted from its nodes"},
};

const char *disruption_reason(enum disruption disruption)
{
    return disruptions[disruption].reason;
}

enum disruption disruption_named(const char *reason)
{
    for (int disruption = DISRUPTION_PREEMPTED; disruption < DISRUPTION_OTHER; disruption++)
        if (strcmp(reason, disruptions[disruption].reason) == 0)
            return disruption;
    return DISRUPTION_OTHER;
}

const char *disruption_message(enum disruption disruption)
{
    return disruptions[disruption].message;
}

enum disruption disruption_told_in(const char *message)
{
    for (int disruption = DISRUPTION_PREEMPTED; message && disruption <= DISRUPTION_OTHER; disruption++)
        if (strstr(message, disruptions[disruption].message))
            return disruption;
    return DISRUPTION_NONE;
}
