/* Volcano's webhooks refuse Jobs and groups of the queue `default` unless it has an object, and only Volcano's
 * scheduler makes one. Where Volcano is installed and Muster manages the queues, this makes it in that scheduler's
 * place. */
#pragma once

struct default_queue;
struct scheduler;

struct default_queue *default_queue_create(struct scheduler *scheduler);
void default_queue_destroy(struct default_queue *keeper); /* Accepts NULL. */

void default_queue_review(struct default_queue *keeper); /* Makes it now, if it is needed and missing. */
