// SPDX-License-Identifier: GPL-2.0-only
// Asks the agent for one report after another, adds them up, and draws the sums. Names come from
// profiled programs, so they only ever go into textContent and attributes, and only into Maps.
// @ts-check

/** @typedef {Record<string, any>} Row A row of the agent's report. */
/** @typedef {{name: string, count: number, children: Map<string, Frame>}} Frame */
/** @typedef {[heading: string, style: string, cell: (row: Row) => string]} Column */

const ROW_HEIGHT = 19;
const TABLE_ROWS = 25;
const THINNEST = 0.001; // of the graph's width
const MAX_KEYS = 200000; // then it pauses, so that a forgotten tab stops growing

const element = (/** @type {string} */ id) => /** @type {any} */ (document.getElementById(id));

const emptySums = () => ({
	milliseconds: 0,
	branchRecords: 0,
	memorySamples: 0,
	/** @type {Map<string, number>} */ periods: new Map(), // by event
	/** @type {Map<string, Row>} */ stacks: new Map(),
	/** @type {Map<string, Row>} */ functions: new Map(),
	/** @type {Map<string, Row>} */ mispredicted: new Map(),
	/** @type {Map<string, Row>} */ loads: new Map(),
});

let sums = emptySums();
/** @type {Row[]} */ let sources = [];
/** @type {string[]} The names from the root down to the frame that fills the graph. */
let zoom = [];
let paused = false;

/** Adds a row's numbers to those of the row that has the same texts. */
function add(/** @type {Map<string, Row>} */ table, /** @type {Row} */ row) {
	const key = JSON.stringify(Object.values(row).filter(value => typeof value === "string"));
	const sum = table.get(key);

	if (!sum)
		table.set(key, row);
	for (const [field, value] of Object.entries(sum ? row : {}))
		if (sum && typeof value === "number")
			sum[field] = (sum[field] ?? 0) + value;
}

function addReport(/** @type {Row} */ report) {
	sums.milliseconds += report.windows.milliseconds;
	sums.branchRecords += report.branches.judged ?? 0;
	sums.memorySamples += report.memory_samples;
	for (const {event, events, functions} of report.events) {
		sums.periods.set(event, (sums.periods.get(event) ?? 0) + events);
		for (const row of functions)
			add(sums.functions, {event, ...row});
		for (const [frames, count] of Object.entries(report.stacks[event]))
			add(sums.stacks, {event, frames, count});
	}
	for (const row of report.mispredicted)
		add(sums.mispredicted, row);
	for (const row of report.slow_loads)
		add(sums.loads, row);
	sources = report.sources;
	element("host").textContent = report.windows.host ?? "";
	document.title = `skidless ${report.windows.host ?? ""}`;
}

function append(/** @type {Element} */ parent, tag = "", text = "", style = "") {
	const child = document.createElement(tag);

	child.textContent = text;
	child.className = style;
	return parent.appendChild(child);
}

const percent = (part = 0, whole = 0) => whole ? `${(100 * part / whole).toFixed(1)}%` : "-";
const count = (value = 0) => Math.round(value).toLocaleString("en");

function isFound(name = "") {
	const wanted = element("search").value.trim().toLowerCase();

	return wanted !== "" && name.toLowerCase().includes(wanted);
}

/** The frames of a folded stack cannot hold these characters, so its service is spelt so too. */
const asFrame = (name = "") => name.replaceAll(";", ":").replace(/[\0-\x1f\x7f]/g, "?");

/** @returns {Frame} */
function buildTree() {
	const service = asFrame(element("service").value);
	const root = {name: "all", count: 0, children: new Map()};
	let found = 0;

	for (const stack of sums.stacks.values()) {
		const names = stack.frames.split(";");
		let frame = root;

		if (stack.event !== element("event").value || (service && names[0] !== service))
			continue;
		root.count += stack.count;
		found += names.some(isFound) ? stack.count : 0;
		for (const name of names) {
			if (!frame.children.has(name))
				frame.children.set(name, {name, count: 0, children: new Map()});
			frame = frame.children.get(name);
			frame.count += stack.count;
		}
	}
	element("matched").textContent = element("search").value.trim() &&
		`${percent(found, root.count)} of samples match`;
	return root;
}

function drawFlames() {
	const root = buildTree(), graph = element("flames"), pixels = graph.clientWidth;
	const focused = /** @type {HTMLElement} */ (document.activeElement)?.dataset.path;
	let deepest = 0;

	/** While `path` is on the way to the zoomed frame, only that way is drawn, at full width. */
	function draw(/** @type {Frame} */ frame, /** @type {string[]} */ path, left = 0, width = 1) {
		const depth = path.length, inner = frame.children.get(zoom[depth]);
		const box = append(graph, "button", frame.name, "frame");
		const hash = [...frame.name].reduce((sum, c) => (sum * 31 + c.charCodeAt(0)) % 997, 0);

		deepest = Math.max(deepest, depth);
		box.title = `${frame.name}\n${count(frame.count)} samples, ${percent(frame.count, root.count)}`;
		box.classList.toggle("narrow", width * pixels < 28);
		box.classList.toggle("outer", depth < 2);
		box.classList.toggle("found", depth > 0 && isFound(frame.name));
		box.style.setProperty("--hue", `${8 + hash % 42}`);
		Object.assign(box.style, {
			top: `${depth * ROW_HEIGHT}px`, left: `${100 * left}%`, width: `${100 * width}%`,
		});
		box.dataset.path = path.join(";");
		box.onclick = () => zoomTo(path);
		if (box.dataset.path === focused)
			box.focus({preventScroll: true});

		if (inner) {
			draw(inner, [...path, inner.name]);
			return;
		}
		for (const name of [...frame.children.keys()].sort()) {
			const child = /** @type {Frame} */ (frame.children.get(name));
			const share = width * child.count / frame.count;

			if (share >= THINNEST)
				draw(child, [...path, name], left, share);
			left += share;
		}
	}

	let reached = root;
	const lost = zoom.findIndex(name => !(reached = /** @type {Frame} */ (reached.children.get(name))));

	zoom = lost < 0 ? zoom : zoom.slice(0, lost);
	graph.replaceChildren();
	if (root.count)
		draw(root, []);
	else
		append(graph, "p", "No samples yet.", "none");
	graph.style.height = `${(deepest + 1) * ROW_HEIGHT}px`;
}

function zoomTo(/** @type {string[]} */ path) {
	zoom = path;
	drawFlames();
}

function drawTable(id = "", /** @type {Column[]} */ columns, /** @type {Row[]} */ rows, none = "") {
	element(id).replaceChildren();
	if (!rows.length) {
		append(element(id), "p", none, "none");
		return;
	}
	const table = append(element(id), "table"), headings = append(table, "tr");

	for (const [heading, style] of columns)
		append(headings, "th", heading, style);
	for (const row of rows) {
		const line = append(table, "tr");

		for (const [, style, cell] of columns)
			append(line, "td", cell(row), style === "state" ? `word ${row.state}` : style);
	}
}

/** The rows of the chosen service that match the search, with the most `field` first. */
function topRows(/** @type {Iterable<Row>} */ rows, field = "") {
	const service = element("service").value, searching = element("search").value.trim();

	return [...rows]
		.filter(row => !service || row.service === service)
		.filter(row => !searching || [row.function, row.object, row.service].some(isFound))
		.sort((a, b) => b[field] - a[field])
		.slice(0, TABLE_ROWS);
}

/** @type {Column[]} */
const WHERE = [
	["Function", "name", row => row.function],
	["Object", "name", row => row.offset ? `${row.object}+${row.offset}` : row.object],
	["Service", "name", row => row.service],
];

function drawTables() {
	const event = element("event").value, whole = sums.periods.get(event);

	drawTable("functions", [
		["Self", "number", row => percent(row.events, whole)],
		["On stack", "number", row => percent(row.events_on_stack, whole)],
		["Samples", "number", row => count(row.samples)],
		...WHERE,
	], topRows([...sums.functions.values()].filter(row => row.event === event), "events"), "None.");
	drawTable("mispredicted", [
		["Missed", "number", row => count(row.mispredicts)],
		...WHERE,
	], topRows(sums.mispredicted.values(), "mispredicts"),
		sums.branchRecords ? "None." : "No branch record has said whether it was predicted.");
	drawTable("loads", [
		["Samples", "number", row => count(row.timed)],
		["Mean cycles", "number", row => count(row.cycles / row.timed)],
		["Level", "word", row => row.level],
		...WHERE,
	], topRows(sums.loads.values(), "cycles"),
		sums.memorySamples ? "None." : "No loads have been sampled: that takes --memory.");
	drawTable("sources", [
		["Source", "word", row => row.source],
		["State", "state", row => row.state],
		["Why not, and what to do", "name", row => row.reason],
	], sources);
}

/** Only adds, so that a list that is open stays open. */
function offer(/** @type {HTMLSelectElement} */ select, /** @type {Iterable<string>} */ names) {
	for (const name of new Set(names)) {
		const options = [...select.options];

		if (!options.some(option => option.value === name))
			select.add(new Option(name, name), options.find(option => option.value > name));
	}
}

function say(text = "", failed = false) {
	element("status").textContent = text;
	element("status").classList.toggle("failed", failed);
}

function drawAll() {
	const [mostSampled] = sums.periods.keys(), wasEmpty = !element("event").value;

	offer(element("service"), [...sums.functions.values()].map(row => row.service));
	offer(element("event"), sums.periods.keys());
	if (wasEmpty && mostSampled)
		element("event").value = mostSampled;
	drawFlames();
	drawTables();
}

function setPaused(value = false) {
	paused = value;
	element("pause").textContent = paused ? "Go on" : "Pause";
	say(`${count(sums.milliseconds / 1000)} s of samples${paused ? ", paused" : ", and counting"}`);
}

const sleep = (milliseconds = 0) => new Promise(wake => setTimeout(wake, milliseconds));

/** A hidden tab asks for nothing, so it costs the agent nothing. */
async function follow() {
	for (;;) {
		if (paused || (document.hidden && sums.milliseconds)) {
			await sleep(200);
			continue;
		}
		try {
			const seconds = sums.milliseconds ? 3 : 1;
			const url = new URL(`report?seconds=${seconds}&top=2000&stacks=5000`,
					    location.origin + location.pathname);
			const reply = await fetch(url, {cache: "no-store"});

			if (!reply.ok)
				throw new Error((await reply.text()).trim());
			const report = await reply.json();

			if (paused)
				continue;
			addReport(report);
			setPaused(sums.stacks.size + sums.functions.size + sums.mispredicted.size > MAX_KEYS);
			drawAll();
		} catch (failure) {
			say(`No answer from the agent (${/** @type {Error} */ (failure).message}). Trying again…`, true);
			await sleep(2000);
		}
	}
}

element("service").onchange = element("event").onchange = () => {
	zoom = [];
	drawAll();
};
element("search").oninput = drawAll;
element("pause").onclick = () => setPaused(!paused);
element("reset").onclick = () => {
	sums = emptySums();
	setPaused(false);
	drawAll();
};
document.onkeydown = event => {
	if (event.key === "Escape")
		zoomTo([]);
};
follow();
