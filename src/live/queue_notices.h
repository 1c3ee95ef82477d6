/* Tells the log, and each Queue by an Event, what is amiss with it: once, and again only if that changes. */
#pragma once

#include "model/object.h"

struct queue_notices;
struct scheduler;

struct queue_notices *queue_notices_create(struct scheduler *scheduler);
void queue_notices_destroy(struct queue_notices *notices);

/* After the core has been told that an object came, changed or went. Those of other kinds are passed over. */
void queue_notices_note(struct queue_notices *notices, const struct object *key);
void queue_notices_review(struct queue_notices *notices); /* Of every Queue. */
