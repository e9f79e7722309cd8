// SPDX-License-Identifier: GPL-2.0-only
/* Each agent has one request open at a time, so a host pays for one connection. */
#include "fleet/harvest.h"

#include "profile/cover.h"
#include "profile/file.h"
#include "profile/spool_files.h"

static void start_agents(struct harvest *harvest);
static void on_window(void *data, const struct answer *answer);

static void note_problem(struct agent *agent, const char *problem)
{
	agent->problem = agent->problem ?: g_utf8_make_valid(problem, -1);
}

static void finish(struct agent *agent)
{
	g_clear_pointer(&agent->wanted, g_array_unref);
	agent->harvest->nr_done++;
	start_agents(agent->harvest);
}

static void fetch_next(struct agent *agent)
{
	for (; agent->next < agent->wanted->len; agent->next++) {
		const struct spool_file *file =
			&g_array_index(agent->wanted, struct spool_file, agent->next);
		g_autofree char *url = NULL;

		if (g_hash_table_contains(agent->harvest->sum->origins, &file->id))
			continue;
		url = g_strconcat(agent->url, "/", file->name, NULL);
		client_get(agent->harvest->client, url, on_window, agent);
		return;
	}
	finish(agent);
}

/* It is decoded whole before any of it is added, and it counts under the ID that is inside it. */
static void add_window(struct agent *agent, const char *name, GBytes *file)
{
	owned(profile) struct profile *profile = NULL;
	struct harvest *harvest = agent->harvest;
	struct error error;

	if (profile_decode(file, name, &profile, &error) < 0) {
		note_problem(agent, error.text);
	} else if (!cover_overlap(harvest->sum, profile)) {
		profile_merge(harvest->sum, profile, 1);
		agent->nr_fetched++;
		harvest->nr_fetched++;
		harvest->nr_bytes += g_bytes_get_size(file);
	}
}

static void on_window(void *data, const struct answer *answer)
{
	struct agent *agent = data;
	const struct spool_file *file =
		&g_array_index(agent->wanted, struct spool_file, agent->next++);

	if (answer->body) {
		add_window(agent, file->name, answer->body);
	} else if (answer->status == 404) {
		agent->nr_expired++;
	} else {
		note_problem(agent, answer->error.text);
		agent->next = agent->wanted->len;
	}
	fetch_next(agent);
}

static void on_list(void *data, const struct answer *answer)
{
	struct error error = { "the reply is not a list of profiles" };
	json_object *root = answer_json(answer, &error), *list = json_get(root, "profiles");
	struct agent *agent = data;

	agent->has_answered = json_object_is_type(list, json_type_array);
	if (!agent->has_answered)
		note_problem(agent, error.text);

	agent->wanted = array_of(struct spool_file);
	for (size_t i = 0; i < json_length(list); i++) {
		struct spool_file file;

		if (!spool_file_parse(json_text(json_object_array_get_idx(list, i), "name"), &file))
			note_problem(agent, "it lists a profile under a name that no spool has");
		else if (file.end >= agent->harvest->since &&
			 !g_hash_table_contains(agent->harvest->sum->origins, &file.id))
			g_array_append_val(agent->wanted, file);
	}
	json_object_put(root);
	fetch_next(agent);
}

static void start_agents(struct harvest *harvest)
{
	while (harvest->nr_started < harvest->agents->len &&
	       harvest->nr_started - harvest->nr_done < harvest->parallel) {
		struct agent *agent =
			&g_array_index(harvest->agents, struct agent, harvest->nr_started++);

		client_get(harvest->client, agent->url, on_list, agent);
	}
}

void harvest_start(struct harvest *harvest, GPtrArray *urls)
{
	harvest->agents = array_of(struct agent);
	pointers_for_each(const char, url, urls)
		g_array_append_vals(harvest->agents, &(struct agent){ url, .harvest = harvest }, 1);
	start_agents(harvest);
}

void harvest_cleanup(struct harvest *harvest)
{
	if (!harvest->agents)
		return;
	array_for_each(struct agent, agent, harvest->agents) {
		g_clear_pointer(&agent->wanted, g_array_unref);
		g_free(agent->problem);
	}
	g_array_unref(harvest->agents);
}

double harvest_progress(const struct harvest *harvest)
{
	double done = harvest->nr_done;

	for (unsigned int i = 0; i < harvest->nr_started; i++) {
		const struct agent *agent = &g_array_index(harvest->agents, struct agent, i);

		if (agent->wanted)
			done += (double)agent->next / agent->wanted->len;
	}
	return done / harvest->agents->len;
}
