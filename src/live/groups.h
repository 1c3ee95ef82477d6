/* The PodGroup controller. It makes the groups that pods' annotations call for, and keeps up the spec and the owners of
 * those it made. It deletes none: the garbage collector does, when the last owner has gone. */
#pragma once

#include "model/event.h"

struct groups;
struct scheduler;

struct groups *groups_create(struct scheduler *scheduler);
void groups_destroy(struct groups *groups); /* Accepts NULL. */

void groups_note(struct groups *groups, const struct event *event);       /* Before the core has it. */
void groups_anticipate(struct groups *groups, const struct event *event); /* After it has. */
void groups_review(struct groups *groups);                                /* Everything, after a time without writes. */
