/* Counts, for one podset, the nodes that each rule takes away. */
#pragma once

#include "sched/place/domains.h"
#include "sched/place/funnel.h"

struct loss {
    struct funnel_step step;
    uint32_t order; /* Of its rule. */
};

struct losses {
    struct search *search;
    struct arena *arena; /* For the texts. */
    const struct podset *podset;
    SLICE(struct loss) all;
    struct tally numbers;
};

void losses_add_ineligible(struct losses *losses, uint32_t node);
/* Counts the node against the first rule that refuses it, if any. Returns whether one did. */
bool losses_add(struct losses *losses, uint32_t node, layout_list required);
void losses_sort(struct losses *losses); /* By rule, and the largest first within each. */
