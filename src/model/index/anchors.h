/* Finds, among many selectors, the few that may match a set of labels: each is filed under a label that it demands. */
#pragma once

#include "base/multimap.h"
#include "model/selector.h"

/* Files the item, or takes it out, by the requirements that it stands for. Items of different shelves never meet. */
void anchors_put(struct multimap *anchors, symbol shelf, requirements all, const void *item, bool present);

/* Visits every item whose requirements may hold for the labels, once for each time it was filed, until `visit` returns
 * true. The order must decide nothing. True if it was stopped. */
bool anchors_visit(const struct multimap *anchors, symbol shelf, labels list,
                   bool (*visit)(void *context, const void *item), void *context);
