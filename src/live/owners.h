/* A Job, StatefulSet or ReplicaSet may ask by its annotations that its pods be a gang, and where and for how long they
 * run. This stands between the informers and the core: it reads a pod's owner, and holds back that pod, and no other,
 * until it has. */
#pragma once

#include "model/object.h"

struct owners;
struct scheduler;

struct owners *owners_create(struct scheduler *scheduler);
void owners_destroy(struct owners *owners); /* Accepts NULL. */

/* Both take objects of any kind, and pass them on to scheduler_tell. */
void owners_put(struct owners *owners, const struct object *object);
void owners_delete(struct owners *owners, const struct object *header);
