/* Cluster Autoscaler's ProvisioningRequest, and the PodTemplates that it names. Each encode function fills a request
 * that holds nothing. */
#pragma once

#include "api/encode/request.h"
#include "model/pod.h"
#include "json/json.h"

#define PROVISIONING_GROUP "autoscaling.x-k8s.io"
#define PROVISIONING_API PROVISIONING_GROUP "/v1"
#define PROVISIONING_RESOURCE "provisioningrequests"

/* Borrows all of it. */
struct provisioning_request {
    const char *namespace, *name;
    const char *maker;          /* Tells this scheduler's requests from another's. */
    const struct object *owner; /* A pod, so that nothing outlives the gang. */
};

char *provisioning_path_of_all(const char *maker); /* The caller frees it. */

/* Like `pod`, in all that decides which node it needs. It has the index in its name. */
void encode_pod_template(struct api_request *request, const struct provisioning_request *of, uint32_t index,
                         struct json pod);
/* With a count of pods for each template. */
void encode_provisioning_request(struct api_request *request, const struct provisioning_request *of, const char *class,
                                 const uint32_t *counts, uint32_t count);
void encode_templates_deletion(struct api_request *request, const struct provisioning_request *of);
void encode_provisioning_deletion(struct api_request *request, const struct provisioning_request *of, const char *uid);

int64_t provisioning_count_pods(struct json request);

enum provisioning_outcome { PROVISIONING_WAITS, PROVISIONING_ORDERED, PROVISIONING_EXPIRED, PROVISIONING_FAILED };

/* For a failure, `*message` gets the autoscaler's words, which last as long as the JSON. */
enum provisioning_outcome provisioning_read_outcome(struct json request, const char **message);
