#include "service/queue.h"

#include "base/text/text.h"

struct tenant {
	char *name;
	TAILQ_HEAD(, queued_job) waiting;
	size_t active_count;
	TAILQ_ENTRY(tenant) link;
};

void queue_init(struct queue *queue) {
	*queue = (struct queue){ 0 };
	TAILQ_INIT(&queue->all);
	TAILQ_INIT(&queue->active);
	TAILQ_INIT(&queue->tenants);
}

static struct tenant *find_or_add_tenant(struct queue *queue, const char *name) {
	struct tenant *tenant;
	TAILQ_FOREACH(tenant, &queue->tenants, link)
		if (text_equal(tenant->name, name))
			return tenant;
	tenant = xrealloc(NULL, 1, sizeof *tenant);
	*tenant = (struct tenant){ .name = xstrdup(name) };
	TAILQ_INIT(&tenant->waiting);
	TAILQ_INSERT_TAIL(&queue->tenants, tenant, link);
	return tenant;
}

struct queued_job *queue_add(struct queue *queue, const struct queued_job *job) {
	struct queued_job *copy = xrealloc(NULL, 1, sizeof *copy);
	*copy = *job;
	copy->tenant = find_or_add_tenant(queue, job->job.label.tenant);
	TAILQ_INSERT_TAIL(&queue->all, copy, all_link);
	TAILQ_INSERT_TAIL(&copy->tenant->waiting, copy, link);
	queue->waiting_count++;
	queue->waiting_bytes += job->job.message.size;
	return copy;
}

static void activate(struct queue *queue, struct queued_job *job) {
	TAILQ_REMOVE(&job->tenant->waiting, job, link);
	queue->waiting_count--;
	queue->waiting_bytes -= job->job.message.size;
	TAILQ_INSERT_TAIL(&queue->active, job, link);
	queue->active_count++;
	job->tenant->active_count++;
	job->state = JOB_RUNNING;
}

struct queued_job *queue_take(struct queue *queue) {
	struct tenant *tenant, *next = NULL;
	TAILQ_FOREACH(tenant, &queue->tenants, link)
		if (!TAILQ_EMPTY(&tenant->waiting) && (!next || tenant->active_count < next->active_count))
			next = tenant;
	if (!next)
		return NULL;
	TAILQ_REMOVE(&queue->tenants, next, link);
	TAILQ_INSERT_TAIL(&queue->tenants, next, link);
	struct queued_job *job = TAILQ_FIRST(&next->waiting);
	activate(queue, job);
	return job;
}

void queue_remove(struct queue *queue, struct queued_job *job) {
	struct tenant *tenant = job->tenant;
	if (job->state == JOB_WAITING)
		activate(queue, job);
	TAILQ_REMOVE(&queue->all, job, all_link);
	TAILQ_REMOVE(&queue->active, job, link);
	queue->active_count--;
	buffer_free(&job->job.message);
	buffer_free(&job->answer);
	free(job->fault);
	free(job->context);
	free(job);
	if (--tenant->active_count > 0 || !TAILQ_EMPTY(&tenant->waiting))
		return;
	TAILQ_REMOVE(&queue->tenants, tenant, link);
	free(tenant->name);
	free(tenant);
}
