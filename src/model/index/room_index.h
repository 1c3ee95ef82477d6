/* The nodes in the order in which packing wants them filled, kept so that finding those with enough room costs a few
 * steps however many there are. The order follows from the nodes' amounts and indexes alone, never from history.
 *
 * binpack: fewest free accelerators first, then least free cpu, then least free memory. spread: the emptiest first. */
#pragma once

#include "model/cluster.h"
#include "model/policy.h"

enum room_view {
    ROOM_NOW,
    ROOM_VACANT, /* As if every pod but the resident ones had ended. */
};
enum { ROOM_VIEW_COUNT = ROOM_VACANT + 1, ROOM_NO_TAG = -1 };

struct room_index;

struct room_index *room_index_create(const struct cluster *cluster, const struct policy *policy); /* Borrows both. */
void room_index_destroy(struct room_index *index);

void room_index_note(struct room_index *index, enum room_view view, uint32_t node); /* Its amounts have changed. */
void room_index_note_node(struct room_index *index, const struct node *node, const struct node_spec *old);
void room_index_note_policy(struct room_index *index);

uint64_t room_index_version(const struct room_index *index, enum room_view view); /* Rises with each note. */

/* Catches up with what was noted. What follows speaks of the view as it was then. */
void room_index_refresh(struct room_index *index, enum room_view view);
const int64_t *room_index_amounts(const struct room_index *index, enum room_view view, int column); /* By node. */
uint64_t room_index_rank(const struct room_index *index, enum room_view view, uint32_t node);       /* Lower first. */
uint32_t room_rank_accelerators(uint64_t rank); /* Free on the node; 0 under spread. */

bool room_index_is_accelerator(const struct room_index *index, int column);
int64_t room_index_count_accelerators(const struct room_index *index, int column, int64_t amount); /* Whole ones. */
/* How much of the resource a free accelerator needs beside it to be of any use. 0 for all but cpu and memory. */
int64_t room_index_reserve(const struct room_index *index, int column);

/* A tag stands for a set of nodes, and lets a walk skip the others. Tags are few: taking gives ROOM_NO_TAG if none
 * is left. */
int room_index_take_tag(struct room_index *index, const struct bitset *nodes);
void room_index_put_tag(struct room_index *index, int tag, uint32_t node, bool present);
void room_index_return_tag(struct room_index *index, int tag); /* Accepts ROOM_NO_TAG. */

struct room_demand {
    const int64_t *amounts; /* The column in the view, by node. */
    int64_t value;
    int64_t reserve; /* room_index_reserve */
    int column;
    uint32_t dimension; /* For the caller. */
};
typedef SLICE(struct room_demand) room_demands;

struct room_query {
    enum room_view view;
    room_demands demands;
    int64_t accelerators; /* Among the demands. */
    bool sparing;         /* Only nodes where the accelerators left over would keep their reserve. */
    int tag;
    uint64_t from;                               /* Nodes of a lower rank are skipped. */
    bool (*visit)(void *context, uint32_t node); /* Returns true to stop. It may not start another walk. */
    void *context;
};

/* Visits in order every node that answers the query, and a few that nearly do. True if it was stopped. */
bool room_index_walk(struct room_index *index, const struct room_query *query);
