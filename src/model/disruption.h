/* Why a pod, or a whole gang, was evicted: the reason of the condition DisruptionTarget. */
#pragma once

enum disruption {
    DISRUPTION_NONE,
    DISRUPTION_PREEMPTED,
    DISRUPTION_UNDONE,
    DISRUPTION_RELEASED,
    DISRUPTION_OVERRUN,
    DISRUPTION_RESERVED,
    DISRUPTION_OTHER, /* A drain, a taint or the kubelet. */
};

const char *disruption_reason(enum disruption disruption);
enum disruption disruption_named(const char *reason); /* Never DISRUPTION_NONE. */

const char *disruption_message(enum disruption disruption); /* For a gang's status. */
enum disruption disruption_told_in(const char *message);
