/* What a Queue says that can be read, but that will not do what its author is likely to mean. */
#pragma once

#include "model/cluster.h"

/* Sentences that name the field, without the Queue's name. The caller frees the array, which owns them. */
GPtrArray *queue_warnings(const struct cluster *cluster, const struct queue_spec *spec);
/* The same for every Queue, each as "Queue NAME: sentence". */
GPtrArray *queue_warnings_of_all(const struct cluster *cluster);
