/* Start-up on a large cluster: the real client, decoders and core read running pods from a stand-in that replays them
 * from memory, over plain HTTP. The yardstick is simdjson alone, on pages that are in memory already. */
#include "base/log.h"
#include "live/scheduler.h"
#include "sched/core/view.h"
#include "support/measure.h"

#include <arpa/inet.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { GANG_SIZE = 32, PODS_PER_NODE = 30, SHAPES = 200, YARDSTICK_PAGE_PODS = 500, RUNS = 3 };
/* Environment variables, each with its entry in managedFields, bring a pod to about 6 KB and 9 KB. */
static const int variable_counts[] = {22, 55};

static int pod_count = 150000;

struct recording {
    GString *text;  /* The pods, each followed by a comma. */
    size_t *starts; /* pod_count + 1 offsets. */
};

struct result {
    double seconds, cpu_seconds, peak_mib;
};

/* With apostrophes for quotes. */
static const char pod_format[] =
    "{'metadata':{'name':'job-%1$d-%2$d','generateName':'job-%1$d-','namespace':'team-%3$d',"
    "'uid':'%4$08x-52a1-4c0e-9d3b-6f1e8a7c2b90','resourceVersion':'%4$d','generation':1,"
    "'creationTimestamp':'2025-03-01T10:00:00Z','labels':{'app':'train','batch.kubernetes.io/job-name':'job-%1$d',"
    "'batch.kubernetes.io/job-completion-index':'%2$d','role':'worker'},"
    "'annotations':{'scheduling.k8s.io/group-name':'job-%1$d','batch.kubernetes.io/job-completion-index':'%2$d'},"
    "'ownerReferences':[{'apiVersion':'batch/v1','kind':'Job','name':'job-%1$d',"
    "'uid':'%1$08x-7b3c-4e2f-8a1d-5c9e0f4b6a21','controller':true,'blockOwnerDeletion':true}],"
    "'managedFields':[{'manager':'kube-controller-manager','operation':'Update','apiVersion':'v1',"
    "'time':'2025-03-01T10:00:00Z','fieldsType':'FieldsV1','fieldsV1':{'f:metadata':{'f:annotations':{'.':{},"
    "'f:scheduling.k8s.io/group-name':{}},'f:generateName':{},'f:labels':{'.':{},'f:app':{},'f:role':{}}},"
    "'f:spec':{'f:containers':{'k:{\\'name\\':\\'main\\'}':{'.':{},'f:env':{%7$s'.':{}},'f:image':{},"
    "'f:imagePullPolicy':{},'f:name':{},'f:resources':{'.':{},'f:limits':{'.':{},'f:nvidia.com/gpu':{}},"
    "'f:requests':{'.':{},'f:cpu':{},'f:memory':{}}},'f:terminationMessagePath':{}}},'f:dnsPolicy':{},"
    "'f:restartPolicy':{},'f:schedulerName':{},'f:securityContext':{},'f:terminationGracePeriodSeconds':{}}}}]},"
    "'spec':{'volumes':[{'name':'kube-api-access','projected':{'sources':[{'serviceAccountToken':{"
    "'expirationSeconds':3607,'path':'token'}},{'configMap':{'name':'kube-root-ca.crt','items':[{'key':'ca.crt',"
    "'path':'ca.crt'}]}}],'defaultMode':420}}],'containers':[{'name':'main','image':'example.com/ml/train:2025.03',"
    "'command':['python','-m','train'],'env':[%8$s{'name':'RANK','value':'%2$d'}],"
    "'resources':{'limits':{'nvidia.com/gpu':'1'},'requests':{'cpu':'%5$dm','memory':'16Gi','nvidia.com/gpu':'1'}},"
    "'volumeMounts':[{'name':'kube-api-access','readOnly':true,"
    "'mountPath':'/var/run/secrets/kubernetes.io/serviceaccount'}],'terminationMessagePath':'/dev/termination-log',"
    "'terminationMessagePolicy':'File','imagePullPolicy':'IfNotPresent'}],'restartPolicy':'Never',"
    "'terminationGracePeriodSeconds':30,'dnsPolicy':'ClusterFirst','nodeSelector':{'pool':'gpu'},"
    "'serviceAccountName':'default','nodeName':'node-%6$d','securityContext':{},'schedulerName':'muster',"
    "'tolerations':[{'key':'node.kubernetes.io/not-ready','operator':'Exists','effect':'NoExecute',"
    "'tolerationSeconds':300},{'key':'node.kubernetes.io/unreachable','operator':'Exists','effect':'NoExecute',"
    "'tolerationSeconds':300}],'priority':0,'enableServiceLinks':true,'preemptionPolicy':'PreemptLowerPriority'},"
    "'status':{'phase':'Running','conditions':["
    "{'type':'Initialized','status':'True','lastProbeTime':null,'lastTransitionTime':'2025-03-01T10:00:01Z'},"
    "{'type':'Ready','status':'True','lastProbeTime':null,'lastTransitionTime':'2025-03-01T10:00:09Z'},"
    "{'type':'ContainersReady','status':'True','lastProbeTime':null,'lastTransitionTime':'2025-03-01T10:00:09Z'},"
    "{'type':'PodScheduled','status':'True','lastProbeTime':null,'lastTransitionTime':'2025-03-01T10:00:00Z'}],"
    "'hostIP':'10.0.0.1','podIP':'10.1.0.1','startTime':'2025-03-01T10:00:01Z','containerStatuses':[{'name':'main',"
    "'state':{'running':{'startedAt':'2025-03-01T10:00:08Z'}},'lastState':{},'ready':true,'restartCount':0,"
    "'image':'example.com/ml/train:2025.03','containerID':'containerd://%4$064x','started':true,"
    "'allocatedResources':{'cpu':'%5$dm','memory':'16Gi','nvidia.com/gpu':'1'},"
    "'resources':{'limits':{'nvidia.com/gpu':'1'},'requests':{'cpu':'%5$dm','memory':'16Gi','nvidia.com/gpu':'1'}}}],"
    "'qosClass':'Burstable'}},";

static struct recording record(int variables)
{
    g_autoptr(GString) owned = g_string_new(NULL), values = g_string_new(NULL);
    for (int i = 0; i < variables; i++) {
        g_string_append_printf(owned, "'k:{\\'name\\':\\'SETTING_%02d\\'}':{'.':{},'f:name':{},'f:value':{}},", i);
        g_string_append_printf(values, "{'name':'SETTING_%02d','value':'/data/value'},", i);
    }
    struct recording recording = {g_string_new(NULL), g_new0(size_t, pod_count + 1)};
    for (int i = 0; i < pod_count; i++) {
        int job = i / GANG_SIZE;
        char pod[16384];
        int length = snprintf(pod, sizeof pod, pod_format, job, i % GANG_SIZE, job % 50, i, 1000 + job % SHAPES,
                              i / PODS_PER_NODE, owned->str, values->str);
        for (int at = 0; at < length; at++)
            pod[at] = pod[at] == '\'' ? '"' : pod[at];
        recording.starts[i + 1] = g_string_append_len(recording.text, pod, length)->len;
    }
    return recording;
}

static long number_after(const char *line, const char *name)
{
    return strstr(line, name) ? strtol(strstr(line, name) + strlen(name), NULL, 10) : 0;
}

static void reply(FILE *out, const struct recording *recording, const char *line)
{
    if (strstr(line, "watch=true")) {
        fputs("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", out);
        return;
    }
    bool is_discovery = !strchr(line, '?'), wants_pods = strstr(line, "/api/v1/pods?");
    long first = number_after(line, "continue=");
    long end = wants_pods ? MIN(first + number_after(line, "limit="), pod_count) : first;
    size_t bytes = end > first ? recording->starts[end] - recording->starts[first] - strlen(",") : 0;
    g_autofree char *head =
        g_strdup_printf("{\"kind\":\"%s\",\"metadata\":{\"resourceVersion\":\"1\",\"continue\":\"%.0ld\"},\"items\":[",
                        is_discovery ? "APIResourceList" : "List", end < pod_count ? end : 0);
    fprintf(out, "HTTP/1.1 200 OK\r\nContent-Length: %zu\r\n\r\n%s", strlen(head) + bytes + strlen("]}"), head);
    fwrite(recording->text->str + recording->starts[first], 1, bytes, out);
    fputs("]}", out);
}

static const struct recording *replayed;

static gpointer serve_connection(gpointer data)
{
    FILE *in = fdopen(GPOINTER_TO_INT(data), "r"), *out = fdopen(dup(GPOINTER_TO_INT(data)), "w");
    for (char line[1024], header[1024]; fgets(line, sizeof line, in); fflush(out)) {
        while (fgets(header, sizeof header, in) && *header != '\r')
            continue;
        reply(out, replayed, line);
    }
    fclose(in);
    fclose(out);
    return NULL;
}

static double time_simdjson(const struct recording *recording)
{
    g_autoptr(owned_json_parser) parser = json_parser_create();
    g_autoptr(GString) page = g_string_new(NULL);
    double total_us = 0;
    for (int first = 0; first < pod_count; first += YARDSTICK_PAGE_PODS) {
        size_t bytes = recording->starts[first + YARDSTICK_PAGE_PODS] - recording->starts[first];
        g_string_append_len(g_string_assign(page, "["), recording->text->str + recording->starts[first], (gssize)bytes);
        g_string_set_size(page, bytes + 1 + JSON_PADDING_BYTES)->str[bytes] = ']';
        struct json root;
        double began_us = measure_cpu_us();
        if (!json_parse_padded(parser, page->str, bytes + 1, &root, NULL))
            g_error("the recording is not JSON");
        total_us += measure_cpu_us() - began_us;
    }
    return total_us / G_USEC_PER_SEC;
}

/* Sends down the pipe the size of the recording and simdjson's time on it, and then serves until it is killed. */
static void be_the_stand_in(int listener, int variables, int pipe_end)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_IGN);
    struct recording recording = record(variables);
    double seconds[RUNS];
    for (int run = 0; run < RUNS; run++)
        seconds[run] = time_simdjson(&recording);
    double figures[] = {(double)recording.text->len, measure_quantile(seconds, RUNS, 0.5)};
    if (write(pipe_end, figures, sizeof figures) != sizeof figures)
        g_error("cannot write to the pipe");
    replayed = &recording;
    for (;;)
        g_thread_unref(g_thread_new(NULL, serve_connection, GINT_TO_POINTER(accept(listener, NULL, NULL))));
}

static void be_muster(int port)
{
    int file = memfd_create("kubeconfig", 0);
    dprintf(file,
            "{current-context: c, contexts: [{name: c, context: {cluster: k}}],"
            " clusters: [{name: k, cluster: {server: 'http://127.0.0.1:%d'}}]}",
            port);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    struct config config;
    struct kube_client *client = kube_client_create(path, NULL, NULL);
    if (!client || !config_load(&config, (struct config_source){0}, NULL))
        g_error("cannot set up the client");
    log_configure(LOG_WARNING, LOG_FORMAT_TEXT);
    struct scheduler *scheduler = scheduler_create(client, &config, &(struct scheduler_options){0});
    bool is_whole = informers_await(scheduler->informers, NULL) &&
                    g_hash_table_size(core_cluster(scheduler->core)->pods_by_name) == (guint)pod_count;
    _exit(!is_whole);
}

static struct result time_muster(int port)
{
    int64_t began_us = g_get_monotonic_time();
    pid_t child = fork();
    if (!child)
        be_muster(port);
    int status;
    struct rusage usage;
    if (wait4(child, &status, 0, &usage) != child || status != 0)
        g_error("Muster did not read every pod");
    struct timeval cpu;
    timeradd(&usage.ru_utime, &usage.ru_stime, &cpu);
    return (struct result){(double)(g_get_monotonic_time() - began_us) / G_USEC_PER_SEC,
                           (double)cpu.tv_sec + (double)cpu.tv_usec / G_USEC_PER_SEC, (double)usage.ru_maxrss / 1024};
}

static void print_row(int variables)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0), ends[2];
    if (bind(listener, (struct sockaddr *)&address, size) || listen(listener, SOMAXCONN) ||
        getsockname(listener, (struct sockaddr *)&address, &size) || pipe(ends))
        g_error("cannot listen on loopback");
    pid_t stand_in = fork();
    if (!stand_in)
        be_the_stand_in(listener, variables, ends[1]);
    close(ends[1]);
    double figures[2];
    if (read(ends[0], figures, sizeof figures) != sizeof figures)
        g_error("the stand-in did not start");

    double seconds[RUNS], cpu_seconds[RUNS], peak_mib[RUNS];
    for (int run = 0; run < RUNS; run++) {
        struct result result = time_muster(ntohs(address.sin_port));
        seconds[run] = result.seconds;
        cpu_seconds[run] = result.cpu_seconds;
        peak_mib[run] = result.peak_mib;
    }
    kill(stand_in, SIGKILL);
    waitpid(stand_in, NULL, 0);
    struct result median = {measure_quantile(seconds, RUNS, 0.5), measure_quantile(cpu_seconds, RUNS, 0.5),
                            measure_quantile(peak_mib, RUNS, 0.5)};
    double megabytes = figures[0] / 1e6;
    printf("| %.1f KB | %.0f | %.2f | %.2f | %.0f | %.0f | %.2f | %.0f |\n", figures[0] / pod_count / 1e3, megabytes,
           median.seconds, median.cpu_seconds, megabytes / median.cpu_seconds, megabytes / figures[1],
           figures[1] / median.cpu_seconds, median.peak_mib);
    fflush(stdout);
}

int main(void)
{
    if (measure_is_quick())
        pod_count = 2 * YARDSTICK_PAGE_PODS;
    printf("Start-up on %d running pods, medians of %d. Rates are per CPU second (target: a ratio of at "
           "least 0.5).\n\n"
           "| Pod | MB read | Seconds | CPU seconds | MB/s | simdjson's MB/s | Ratio | Peak MiB |\n"
           "|---|---|---|---|---|---|---|---|\n",
           pod_count, RUNS);
    fflush(stdout);
    for (size_t i = 0; i < G_N_ELEMENTS(variable_counts); i++)
        print_row(variable_counts[i]);
    return 0;
}
