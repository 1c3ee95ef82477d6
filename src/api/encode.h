/* Turns the core's effects into requests. Every write names its object's uid, so that none can land on a namesake.
 * Each function fills a request that holds nothing; the caller clears it, or takes over its path and body. */
#pragma once

#include "api/encode/request.h"
#include "api/kinds.h"
#include "model/effect.h"
#include "json/json.h"

void encode_read(struct api_request *request, const struct api_served *served, const struct object *key);
void encode_binding(struct api_request *request, const struct pod_spec *pod, symbol node, const char *start_mark);
/* Holds only for this version of the pod, so that it cannot land on a bound one: after a 409, encode it again for the
 * newer pod if that still waits. */
void encode_pod_waits(struct api_request *request, const struct effect *effect, const char *provisioning_class,
                      int64_t now_ms);
/* An eviction is these two, in this order. */
void encode_disruption(struct api_request *request, const struct pod_spec *pod, enum eviction_kind why,
                       const char *message, int64_t now_ms);
void encode_pod_deletion(struct api_request *request, const struct pod_spec *pod);
/* Holds only for the version of the volume or claim that the choice names. */
void encode_volume_choice(struct api_request *request, const struct volume_choice *choice);
/* Each call gives shares new ids, so a write that is sent again must keep its body. */
void encode_claim_write(struct api_request *request, const struct pod_spec *pod, const struct claim_write *write,
                        int64_t now_ms);

/* False, and no request, if the stored status already says so or the dialect has none. They hold for any version of
 * the object, so an operator that keeps rewriting it causes no conflict. The specs must come from decode_object. */
bool encode_group_status(struct api_request *request, const struct api_served *served, const struct group_spec *group,
                         const struct group_status *status, int64_t now_ms);
bool encode_queue_status(struct api_request *request, const struct api_served *served, const struct queue_spec *queue,
                         const struct queue_status *status);
void encode_reservation_status(struct api_request *request, const struct object *reservation,
                               const struct reservation_status *status);
/* Learns from the reply to that request which fields the CRD keeps. */
void group_status_note_reply(struct api_served *served, const struct group_spec *group, struct json reply);
/* The annotation muster.scheduler/credit; NULL removes it. */
void encode_credit(struct api_request *request, const struct api_served *served, const struct object *group,
                   const char *text);
void encode_default_queue(struct api_request *request);         /* Creates the Queue `default`. */
amounts queue_stored_allocated(const struct queue_spec *queue); /* As last written. Borrowed from the spec. */
