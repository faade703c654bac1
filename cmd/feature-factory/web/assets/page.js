// This script updates the page in place, and sends its forms without leaving it.
// The server renders everything; without the script, the same forms and a reload do the same.

const interval = 2000; // This many milliseconds pass between two updates.
const hiddenInterval = 20000; // A hidden tab only needs to keep the count in its title.

const byID = (id) => document.getElementById(id);
const drafts = new Map(); // This holds what has been typed and not sent, by the id of its field.
let turn = 0; // It rises with each request, so that a late answer cannot undo a newer one.
let sending = false;
let timer, receiptTimer;

function say(id, text) {
	const notice = byID(id);
	if (notice.textContent !== text) notice.textContent = text;
	notice.hidden = !text;
}

function showReceipt(text) {
	say("receipt", text);
	clearTimeout(receiptTimer);
	receiptTimer = setTimeout(() => say("receipt", ""), 6000 + 30 * text.length);
}

// load returns the document that the server answers with, or throws what to tell the reader.
async function load(options) {
	const response = await fetch(location.href, options).catch(() => {
		throw new Error("`feature-factory web` does not answer. This page will go on when it does.");
	});
	const text = await response.text();
	if (!response.headers.get("Content-Type")?.startsWith("text/html")) throw new Error(text);
	return { response, fresh: new DOMParser().parseFromString(text, "text/html") };
}

const hasDraft = (node) => [...(node.querySelectorAll?.("textarea") ?? [])].some((field) => drafts.get(field.id));

// morph makes a node like a fresh one, and touches only what differs. It leaves alone what the reader
// is using: forms with their text and their key, open details, and a gate's evidence.
function morph(node, fresh) {
	if (node.nodeType !== Node.ELEMENT_NODE) {
		if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
		return;
	}
	if (node.matches("form, [data-fixed]")) return;
	for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
		const value = fresh.getAttribute(name);
		if (name === "open" || value === node.getAttribute(name)) continue;
		if (value === null) node.removeAttribute(name);
		else node.setAttribute(name, value);
	}

	const keyOf = (child) => `${child.nodeName}#${child.id ?? ""}`;
	const spare = Map.groupBy(node.childNodes, keyOf);
	const pairs = [...fresh.childNodes].map((child) => [spare.get(keyOf(child))?.shift(), child]);
	const kept = new Set();
	for (const gone of [...spare.values()].flat()) {
		if (gone.matches?.("[data-sticky]") || (gone.matches?.(".action") && hasDraft(gone))) kept.add(gone);
		else gone.remove();
	}
	let next = node.firstChild;
	for (const [old, child] of pairs) {
		while (kept.has(next)) next = next.nextSibling;
		if (old && old === next) next = next.nextSibling;
		else node.insertBefore(old ?? child, next);
		if (old) morph(old, child);
	}
}

// adopt makes the page like a fresh document, and keeps the reader's drafts and focus.
function adopt(fresh) {
	const focused = document.activeElement;
	document.title = fresh.title;
	morph(byID("page"), fresh.getElementById("page"));
	for (const [id, text] of drafts) {
		const field = byID(id);
		if (!field || field.value) continue;
		field.value = text;
		field.closest("details")?.setAttribute("open", "");
	}
	if (focused?.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
	byID("moved").hidden = true;
}

// update brings the page up to date. It replaces a gate only if the reader has asked for that,
// since a click meant for one gate could otherwise approve the next.
async function update({ asked = false } = {}) {
	clearTimeout(timer);
	const { live, showing } = byID("page").dataset;
	if (live === undefined || sending) return;
	const mine = ++turn;
	try {
		const { response, fresh } = await load({ headers: { "Page-Showing": showing }, signal: AbortSignal.timeout(15000) });
		if (mine !== turn) return;
		if (!response.ok) throw new Error(`This page is not up to date: ${fresh.getElementById("cause").textContent}`);
		say("trouble", "");
		if (asked || showing === "0" || showing === fresh.getElementById("page").dataset.showing) adopt(fresh);
		else byID("moved").hidden = false;
	} catch (error) {
		if (mine !== turn) return;
		say("trouble", error.message);
	}
	timer = setTimeout(update, document.hidden ? hiddenInterval : interval);
}

// send posts a form, and shows the page that comes back without a reload.
async function send(form, submitter) {
	sending = true;
	turn++;
	form.ariaBusy = "true";
	try {
		const { response, fresh } = await load({ method: "POST", body: new URLSearchParams(new FormData(form, submitter)) });
		say("trouble", "");
		if (response.redirected && new URL(response.url).pathname !== location.pathname) {
			form.reset();
			location.assign(response.url);
			return;
		}
		byID("stray")?.remove();
		const again = fresh.getElementById(form.id);
		const opener = form.closest(".action");
		if (response.redirected || !again) drafts.delete(form.elements.text?.id);
		if (response.redirected) {
			for (const field of form.closest("#answers")?.querySelectorAll("textarea") ?? []) drafts.delete(field.id);
			opener?.removeAttribute("open");
			opener?.querySelector("summary").focus({ preventScroll: true });
			showReceipt(fresh.getElementById("receipt").textContent);
		}
		if (again) form.replaceWith(document.importNode(again, true));
		// Only an answer that was taken or refused is a reason to leave the gate that was being read.
		const { showing } = byID("page").dataset;
		const sameGate = showing === fresh.getElementById("page").dataset.showing;
		if (showing === "0" || form.elements.seq || !again || sameGate) adopt(fresh);
		(byID(form.id) ?? byID("stray"))?.querySelector("[role=alert]")?.focus();
	} catch (error) {
		say("trouble", `${error.message} Your command may not have been carried out; it is safe to send it again.`);
	} finally {
		sending = false;
		form.ariaBusy = null;
		clearTimeout(timer);
		timer = setTimeout(update, interval / 4);
	}
}

document.addEventListener("submit", (event) => {
	if (event.target.method !== "post") return;
	event.preventDefault();
	if (!sending) send(event.target, event.submitter);
});

// By the second click of a double click, another button may be under the pointer.
document.addEventListener("click", (event) => {
	if (event.detail > 1 && event.target.closest("button, .button")) event.preventDefault();
});

document.addEventListener("input", ({ target }) => {
	if (target.matches("textarea")) drafts.set(target.id, target.value);
});

document.addEventListener("keydown", (event) => {
	const action = event.target.closest(".action[open]");
	if (event.key === "Escape" && action) {
		action.open = false;
		action.querySelector("summary").focus();
	} else if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat) {
		event.target.form?.querySelector("button").click();
	}
});

document.addEventListener("visibilitychange", () => document.hidden || update());
byID("moved").querySelector("button").addEventListener("click", () => update({ asked: true }));

const address = new URL(location);
if (address.searchParams.has("done")) {
	address.searchParams.delete("done");
	history.replaceState(null, "", address);
	showReceipt(byID("receipt").textContent);
}
timer = setTimeout(update, interval);
