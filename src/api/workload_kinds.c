/* What each controller makes of its object, with that controller's defaults. The table is at the end. */
#include "api/syntax/annotations.h"
#include "api/workload.h"
#include "base/hash.h"

#include <inttypes.h>

#define PRINT(workload, ...) arena_printf((workload)->reader.arena, __VA_ARGS__)

static int64_t count_at(struct workload *workload, struct json object, const char *path, int64_t fallback)
{
    return read_integer(&workload->reader, json_path(object, path), 0, INT32_MAX, fallback);
}

static const char *text_at(struct workload *workload, struct json object, const char *path)
{
    return read_copy(&workload->reader, json_path(object, path));
}

static struct json required(struct workload *workload, struct json object, const char *key)
{
    return read_required(&workload->reader, object, key);
}

static const char *metadata_text(struct workload *workload, const char *map, const char *key)
{
    return read_copy(&workload->reader, json_get(json_get(json_get(workload->reader.root, "metadata"), map), key));
}

/* For a default that yields to the template's own field. */
static const char *unless_stated(struct workload *workload, struct json template, const char *path, const char *text)
{
    return text_at(workload, template, path) ? NULL : text;
}

/* False once the workload has a problem, which ends every loop. */
static bool add_pods(struct workload *workload, struct workload_pods pods)
{
    struct reader *reader = &workload->reader;
    if (reader->problem || !pods.count)
        return !reader->problem;
    read_typed(reader, required(workload, pods.template, "spec"), JSON_OBJECT);
    read_map(reader, json_path(pods.template, "metadata.labels"));
    read_map(reader, json_path(pods.template, "metadata.annotations"));
    workload->pod_count += MIN(pods.count, INT32_MAX);
    if (workload->pod_count > WORKLOAD_PODS_MAX)
        reader_refuse(reader, reader->root, "it has more pods than the limit of %d", WORKLOAD_PODS_MAX);
    if (reader->problem)
        return false;
    g_autoptr(GString) text = g_string_new(NULL);
    json_append(text, pods.template);
    json_append(text, json_path(pods.controller.template, "metadata"));
    workload->bytes += (int64_t)text->len * pods.count;
    if (workload->bytes > WORKLOAD_BYTES_MAX)
        reader_refuse(reader, reader->root, "its pods are larger than the limit of %d GiB", WORKLOAD_BYTES_MAX >> 30);
    *SLICE_APPEND(reader->arena, workload->pods) = pods;
    return !reader->problem;
}

static void add_group(struct workload *workload, struct workload_group group)
{
    *SLICE_APPEND(workload->reader.arena, workload->groups) = group;
}

static struct workload_pods pods_of_job(struct workload *workload, struct json spec, const char *name)
{
    int64_t parallelism = count_at(workload, spec, "parallelism", 1);
    int64_t completions = count_at(workload, spec, "completions", parallelism);
    bool is_indexed = json_string_is(json_get(spec, "completionMode"), "Indexed");
    return (struct workload_pods){required(workload, spec, "template"), name, .count = MIN(parallelism, completions),
                                  .labels = {{"job-name", name}, {"batch.kubernetes.io/job-name", name}},
                                  .index_label = is_indexed ? COMPLETION_INDEX_ANNOTATION : NULL};
}

static void read_job(struct workload *workload, struct json spec)
{
    add_pods(workload, pods_of_job(workload, spec, workload->name));
}

static void read_deployment(struct workload *workload, struct json spec)
{
    struct json template = required(workload, spec, "template");
    g_autoptr(GString) text = g_string_new(NULL);
    json_append(text, template);
    const char *hash = PRINT(workload, "%08" PRIx32, (uint32_t)hash_stable(text->str));
    const char *name = PRINT(workload, "%s-%s", workload->name, hash);
    add_pods(workload, (struct workload_pods){template, name, .count = count_at(workload, spec, "replicas", 1),
                                              .labels = {{"pod-template-hash", hash}},
                                              .controller = {"apps/v1", "ReplicaSet", name, workload->reader.root}});
}

static bool asks_for_a_gang(struct json object)
{
    struct json annotations = json_path(object, "metadata.annotations");
    return json_present(json_get(annotations, MIN_MEMBER_ANNOTATION)) ||
           json_present(json_get(annotations, GROUP_NAME_ANNOTATION)) ||
           json_present(json_get(json_path(object, "metadata.labels"), "scheduling.x-k8s.io/pod-group")) ||
           json_present(json_path(object, "spec.schedulingGroup")) ||
           json_present(json_path(object, "spec.workloadRef"));
}

static void read_stateful_set(struct workload *workload, struct json spec)
{
    struct workload_pods pods = {required(workload, spec, "template"), workload->name,
                                 count_at(workload, spec, "ordinals.start", 0), count_at(workload, spec, "replicas", 1),
                                 .index_label = "apps.kubernetes.io/pod-index"};
    if (json_count(json_get(spec, "volumeClaimTemplates")))
        workload->left_out = "its volumeClaimTemplates";
    if (pods.count > 1 && !json_string_is(json_get(spec, "podManagementPolicy"), "Parallel") &&
        (asks_for_a_gang(workload->reader.root) || asks_for_a_gang(pods.template))) {
        pods.count = 1;
        workload->left_out = "all pods but the first, which they wait for; a gang needs podManagementPolicy: Parallel";
    }
    add_pods(workload, pods);
}

static void read_volcano_job(struct workload *workload, struct json spec)
{
    const char *scheduler = text_at(workload, spec, "schedulerName"), *queue = text_at(workload, spec, "queue");
    struct workload_group group = {workload->name, queue ? queue : "default",
                                   text_at(workload, spec, "priorityClassName"),
                                   .topology = json_get(spec, "networkTopology"), .has_metadata = true};
    if (json_count(json_get(spec, "volumes")))
        workload->left_out = "its spec.volumes";
    JSON_FOR_EACH (task, read_list(&workload->reader, required(workload, spec, "tasks"))) {
        const char *name = text_at(workload, task, "name");
        name = name ? name : PRINT(workload, "default%u", group.tasks.count);
        struct json template = required(workload, task, "template"), partitions = json_get(task, "partitionPolicy");
        struct workload_pods pods = {
            template,
            PRINT(workload, "%s-%s", workload->name, name),
            .count = count_at(workload, task, "replicas", 0),
            .group = group.name,
            .task = name,
            .scheduler = unless_stated(workload, template, "spec.schedulerName", scheduler ? scheduler : "volcano"),
            .priority_class = unless_stated(workload, template, "spec.priorityClassName", group.priority_class),
            .labels = {{"volcano.sh/job-name", workload->name},
                       {TASK_ANNOTATION, name},
                       {"volcano.sh/queue-name", group.queue}},
            .index_label = "volcano.sh/task-index",
            .partition_size = count_at(workload, partitions, "partitionSize", 0),
        };
        int64_t in_partitions = count_at(workload, partitions, "minPartitions", 0) * pods.partition_size;
        int64_t least = count_at(workload, task, "minAvailable", in_partitions ? in_partitions : pods.count);
        *SLICE_APPEND(workload->reader.arena, group.tasks) = (struct workload_task){name, least, partitions};
        group.min_member += MIN(least, INT32_MAX);
        if (json_count(json_path(task, "dependsOn.name")))
            workload->left_out = "the tasks with dependsOn, whose pods are made once the others run";
        else
            add_pods(workload, pods);
    }
    int64_t stated = count_at(workload, spec, "minAvailable", 0);
    group.min_member = stated ? stated : group.min_member;
    add_group(workload, group);
}

static void add_kubeflow_group(struct workload *workload, struct json spec, int64_t replicas)
{
    struct json policy = json_path(spec, "runPolicy.schedulingPolicy");
    const char *queue = text_at(workload, policy, "queue");
    add_group(workload, (struct workload_group){
                            workload->name, queue ? queue : metadata_text(workload, "annotations", QUEUE_ANNOTATION),
                            text_at(workload, policy, "priorityClass"),
                            count_at(workload, policy, "minAvailable", replicas), json_get(policy, "minResources")});
}

static struct workload_pods pods_of_replica_type(struct workload *workload, struct json type, int64_t by_default)
{
    g_autofree char *lower = g_ascii_strdown(json_key(type), -1);
    const char *task = arena_string(workload->reader.arena, lower);
    return (struct workload_pods){
        required(workload, type, "template"),
        PRINT(workload, "%s-%s", workload->name, task),
        .count = count_at(workload, type, "replicas", by_default),
        .group = workload->name,
        .task = task,
        .scheduler = workload->gang_scheduler,
        .labels = {{"training.kubeflow.org/job-name", workload->name}, {"training.kubeflow.org/replica-type", task}},
        .index_label = "training.kubeflow.org/replica-index",
    };
}

static void read_pytorch_job(struct workload *workload, struct json spec)
{
    JSON_FOR_EACH_MEMBER (type, read_map(&workload->reader, required(workload, spec, "pytorchReplicaSpecs"))) {
        struct workload_pods pods = pods_of_replica_type(workload, type, 1);
        pods.scheduler = unless_stated(workload, pods.template, "spec.schedulerName", pods.scheduler);
        add_pods(workload, pods);
    }
    add_kubeflow_group(workload, spec, workload->pod_count);
}

static void read_mpi_job(struct workload *workload, struct json spec)
{
    int64_t replicas = 0;
    JSON_FOR_EACH_MEMBER (type, read_map(&workload->reader, required(workload, spec, "mpiReplicaSpecs"))) {
        bool is_launcher = g_ascii_strcasecmp(json_key(type), "Launcher") == 0;
        struct workload_pods pods = pods_of_replica_type(workload, type, is_launcher);
        pods.unnumbered = is_launcher && pods.count == 1;
        replicas += pods.count;
        if (is_launcher && json_string_is(json_get(spec, "launcherCreationPolicy"), "WaitForWorkersReady"))
            workload->left_out = "the launcher, which is made once the workers are ready";
        else
            add_pods(workload, pods);
    }
    add_kubeflow_group(workload, spec, replicas);
}

static void read_ray_cluster(struct workload *workload, struct json spec)
{
    struct workload_group group = {PRINT(workload, "ray-%s-pg", workload->name),
                                   metadata_text(workload, "labels", "volcano.sh/queue-name"),
                                   metadata_text(workload, "labels", "ray.io/priority-class-name"), 1};
    struct workload_pods pods = {
        required(workload, required(workload, spec, "headGroupSpec"), "template"),
        PRINT(workload, "%s-head", workload->name),
        .count = 1,
        .unnumbered = true,
        .group = group.name,
        .task = "headgroup",
        .scheduler = workload->gang_scheduler,
        .priority_class = group.priority_class,
        .labels = {{"ray.io/node-type", "head"}, {"ray.io/group", "headgroup"}, {"ray.io/cluster", workload->name}},
    };
    add_pods(workload, pods);
    pods.unnumbered = false;
    pods.labels[0].value = "worker";
    JSON_FOR_EACH (workers, read_list(&workload->reader, json_get(spec, "workerGroupSpecs"))) {
        int64_t hosts = json_is_true(json_get(workers, "suspend")) ? 0 : count_at(workload, workers, "numOfHosts", 1);
        int64_t least = count_at(workload, workers, "minReplicas", 0);
        int64_t most = count_at(workload, workers, "maxReplicas", INT32_MAX);
        int64_t wanted = count_at(workload, workers, "replicas", least);
        pods.task = pods.labels[1].value = read_text(&workload->reader, required(workload, workers, "groupName"));
        pods.template = required(workload, workers, "template");
        pods.stem = PRINT(workload, "%s-%s-worker", workload->name, pods.task ? pods.task : "");
        pods.count = CLAMP(wanted, least, most) * hosts;
        if (add_pods(workload, pods))
            group.min_member +=
                json_is_true(json_get(spec, "enableInTreeAutoscaling")) ? MIN(least * hosts, pods.count) : pods.count;
    }
    add_group(workload, group);
}

static void read_ray_job(struct workload *workload, struct json spec)
{
    if (json_count(json_get(spec, "clusterSelector")))
        return;
    read_ray_cluster(workload, required(workload, spec, "rayClusterSpec"));
    if (g_str_equal(json_string_or(json_get(spec, "submissionMode"), "K8sJobMode"), "K8sJobMode"))
        workload->left_out = "the submitter, which is made once the cluster is ready";
}

static void read_leader_worker_set(struct workload *workload, struct json spec)
{
    struct json templates = required(workload, spec, "leaderWorkerTemplate");
    struct json worker = required(workload, templates, "workerTemplate"),
                leader = json_get(templates, "leaderTemplate");
    int64_t size = read_integer(&workload->reader, json_get(templates, "size"), 1, INT32_MAX, 1);
    int64_t min_member = json_string_is(json_get(spec, "startupPolicy"), "LeaderReady") ? 1 : size;
    const char *queue = metadata_text(workload, "annotations", QUEUE_ANNOTATION);
    if (metadata_text(workload, "annotations", "leaderworkerset.sigs.k8s.io/exclusive-topology"))
        workload->left_out = "its exclusive-topology";
    for (int64_t i = 0, count = count_at(workload, spec, "replicas", 1); i < count && !workload->reader.problem; i++) {
        const char *name = PRINT(workload, "%s-%" PRId64, workload->name, i);
        struct workload_pods pods = {
            json_present(leader) ? leader : worker,
            name,
            .count = 1,
            .unnumbered = true,
            .group = name,
            .labels = {{"leaderworkerset.sigs.k8s.io/name", workload->name},
                       {"leaderworkerset.sigs.k8s.io/group-index", PRINT(workload, "%" PRId64, i)}},
            .index_label = "leaderworkerset.sigs.k8s.io/worker-index",
        };
        add_pods(workload, pods);
        pods.template = worker;
        pods.unnumbered = false;
        pods.first = 1;
        pods.count = size - 1;
        add_pods(workload, pods);
        add_group(workload, (struct workload_group){name, queue, .min_member = min_member});
    }
}

static void read_job_set(struct workload *workload, struct json spec)
{
    bool is_in_order = json_string_is(json_path(spec, "startupPolicy.startupPolicyOrder"), "InOrder");
    if (metadata_text(workload, "annotations", "alpha.jobset.sigs.k8s.io/exclusive-topology"))
        workload->left_out = "its exclusive-topology";
    JSON_FOR_EACH (jobs, read_list(&workload->reader, required(workload, spec, "replicatedJobs"))) {
        if (json_count(json_get(jobs, "dependsOn")) || (is_in_order && workload->pods.count)) {
            workload->left_out = "the Jobs that are made only after others";
            continue;
        }
        const char *jobs_name = read_text(&workload->reader, required(workload, jobs, "name"));
        struct json job = required(workload, jobs, "template");
        for (int64_t i = 0, count = count_at(workload, jobs, "replicas", 1); jobs_name && i < count; i++) {
            const char *name = PRINT(workload, "%s-%s-%" PRId64, workload->name, jobs_name, i);
            struct workload_pods pods = pods_of_job(workload, required(workload, job, "spec"), name);
            pods.labels[2] = (struct text_member){"jobset.sigs.k8s.io/jobset-name", workload->name};
            pods.labels[3] = (struct text_member){"jobset.sigs.k8s.io/replicatedjob-name", jobs_name};
            pods.labels[4] = (struct text_member){"jobset.sigs.k8s.io/job-index", PRINT(workload, "%" PRId64, i)};
            pods.controller = (struct workload_controller){"batch/v1", "Job", name, job};
            if (!add_pods(workload, pods) || !pods.count)
                break;
        }
    }
}

static const struct workload_kind {
    const char *api_version, *kind;
    void (*read)(struct workload *workload, struct json spec);
    bool assumes_gangs;
} kinds[] = {
    {"batch/v1", "Job", read_job},
    {"apps/v1", "Deployment", read_deployment},
    {"apps/v1", "StatefulSet", read_stateful_set},
    {"batch.volcano.sh/v1alpha1", "Job", read_volcano_job},
    {"kubeflow.org/v1", "PyTorchJob", read_pytorch_job, true},
    {"kubeflow.org/v1", "MPIJob", read_mpi_job, true},
    {"kubeflow.org/v2beta1", "MPIJob", read_mpi_job, true},
    {"ray.io/v1", "RayCluster", read_ray_cluster, true},
    {"ray.io/v1alpha1", "RayCluster", read_ray_cluster, true},
    {"ray.io/v1", "RayJob", read_ray_job, true},
    {"ray.io/v1alpha1", "RayJob", read_ray_job, true},
    {"leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", read_leader_worker_set, true},
    {"jobset.x-k8s.io/v1alpha2", "JobSet", read_job_set},
};

static const struct workload_kind *find_kind(const char *api_version, const char *kind)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_strcmp0(kinds[i].kind, kind) == 0 && g_strcmp0(kinds[i].api_version, api_version) == 0)
            return &kinds[i];
    return NULL;
}

bool is_workload(const char *api_version, const char *kind)
{
    return find_kind(api_version, kind);
}

struct workload *workload_read(const char *api_version, const char *kind, const char *name, struct json object,
                               const char *gang_scheduler)
{
    static const struct decoder decoder;
    const struct workload_kind *row = find_kind(api_version, kind);
    g_assert(row);
    struct arena *arena = arena_create();
    struct workload *workload = ARENA_NEW(arena, struct workload, 1);
    *workload = (struct workload){{&decoder, object, .arena = arena}, row->api_version, row->kind,
                                  arena_string(arena, name),          gang_scheduler,   row->assumes_gangs};
    row->read(workload, required(workload, object, "spec"));
    return workload;
}

void workload_destroy(struct workload *workload)
{
    if (!workload)
        return;
    g_free(workload->reader.problem);
    arena_destroy(workload->reader.arena);
}
