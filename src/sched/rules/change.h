/* What can happen in the cluster that lets a rule pass where it refused. The core's own changes take the bits from
 * CHANGE_FIRST_UNUSED on. */
#pragma once

enum change {
    CHANGE_ROOM = 1,    /* A pod has left a node. */
    CHANGE_ARRIVAL = 2, /* A pod has come to a node. */
    CHANGE_OBJECTS =
        4, /* An object that rules look up, such as a namespace or a HyperNode; or what was assumed of one. */
    CHANGE_FIRST_UNUSED = 8,
};
