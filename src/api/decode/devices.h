/* The parts that the readers of resource.k8s.io's kinds share. */
#pragma once

#include "api/decode/specs.h"
#include "model/resource_claim.h"

enum { DEVICE_LIST_MAX = 32 }; /* Kubernetes' limit on most of these lists. */

named_quantities read_named_quantities(struct reader *reader, struct json map);
/* These two set *unknown to the first entry of a kind that Muster lacks, and leave it out. */
symbols read_device_selectors(struct reader *reader, struct json list, struct json *unknown);
device_configs read_device_configs(struct reader *reader, struct json list, struct json *unknown);
const char *read_as_json(struct reader *reader, struct json value); /* In the arena. NULL if it is absent or empty. */

/* A ResourceClaimTemplate, as the claim that it makes. */
spec_reader read_resource_claim_template;
