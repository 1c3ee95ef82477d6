/* The reader of each kind, which fills a spec whose header is read already, and the parts that several kinds share. */
#pragma once

#include "api/decode/selectors.h"
#include "model/group.h"

typedef void spec_reader(struct reader *reader, void *spec);

spec_reader read_node, read_hypernode, read_namespace, read_priority_class, read_budget;
spec_reader read_claim, read_volume, read_storage_class, read_csi_node, read_csi_driver, read_storage_capacity,
    read_attachment;
spec_reader read_device_class, read_resource_slice, read_resource_claim, read_device_taint_rule;

int64_t read_duration(struct reader *reader, struct json value); /* 0 if absent. */
struct gang_options read_gang_options(struct reader *reader);    /* From the annotations. */
bool read_never_victim(struct reader *reader);                   /* volcano.sh/preemptable */
bool read_never_preempts(struct reader *reader, struct json policy);

tolerations read_tolerations(struct reader *reader, struct json list, bool of_devices);

/* A disk that is named in a pod's volume or a PersistentVolume's spec. False for any other source. */
bool read_disk(struct reader *reader, struct json source, struct inline_disk *disk);
