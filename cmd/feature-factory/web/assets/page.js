// This script updates the page in place, and sends its forms without leaving it.
// The server renders everything; without the script, the same forms and a reload do the same.

import * as drafts from "./drafts.js";
import { keepFocus, refresh } from "./morph.js";

const interval = 2000; // This many milliseconds pass between two updates.
const hiddenInterval = 20000; // A hidden tab only needs to keep the count in its title.
const updateLimit = 15000;
const sendLimit = 150000; // A start may have to wait for git and for GitHub.

const byID = (id) => document.getElementById(id);
const showingOf = (doc) => doc.getElementById("page").dataset.showing;
let turn = 0; // It rises with each request, so that a late answer cannot undo a newer one.
let sending = false;
let timer, receiptTimer;

// say shows a notice with that text, or hides it if there is none.
function say(id, text) {
	const words = byID(id).firstElementChild;
	if (words.textContent !== text) words.textContent = text;
	byID(id).hidden = !text;
}

// showReceipt shows a document's receipt for long enough to read it.
function showReceipt(doc) {
	const words = document.importNode(doc.getElementById("receipt").firstElementChild, true);
	byID("receipt").firstElementChild.replaceWith(words);
	byID("receipt").hidden = !words.textContent;
	clearTimeout(receiptTimer);
	receiptTimer = setTimeout(() => say("receipt", ""), 6000 + 30 * words.textContent.length);
}

// load returns the document that the server answers with, or throws what to tell the reader.
async function load(limit, options) {
	let response, text;
	try {
		response = await fetch(location.href, { ...options, signal: AbortSignal.timeout(limit) });
		text = await response.text();
	} catch {
		throw new Error("The program that serves this page does not answer.");
	}
	if (!response.headers.get("Content-Type")?.startsWith("text/html")) {
		throw new Error(text.trim() || `The page was answered with status ${response.status}.`);
	}
	return { response, fresh: new DOMParser().parseFromString(text, "text/html") };
}

// adopt makes the page like a fresh document. The refusal of a form that has gone lasts until another gate is shown.
function adopt(fresh, { asked }) {
	if (showingOf(fresh) !== showingOf(document)) byID("stray")?.remove();
	document.title = fresh.title;
	refresh(byID("page"), fresh.getElementById("page"), { asked });
	drafts.restore();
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
		const { response, fresh } = await load(updateLimit, { headers: { "Page-Showing": showing } });
		if (mine !== turn) return;
		if (!response.ok) throw new Error(fresh.getElementById("cause").textContent);
		say("trouble", "");
		if (asked || showing === "0" || showing === showingOf(fresh)) adopt(fresh, { asked });
		else byID("moved").hidden = false;
	} catch (error) {
		if (mine !== turn) return;
		say("trouble", `This page is not up to date, and keeps trying. ${error.message}`);
	}
	timer = setTimeout(update, document.hidden ? hiddenInterval : interval);
}

// send posts a form, and shows the page that comes back without a reload.
async function send(form, submitter) {
	sending = true;
	turn++;
	form.ariaBusy = "true";
	say("unsure", "");
	try {
		const body = new URLSearchParams(new FormData(form, submitter));
		const { response, fresh } = await load(sendLimit, { method: "POST", body });
		say("trouble", "");
		if (response.redirected) finish(form);
		if (response.redirected && new URL(response.url).pathname !== location.pathname) location.assign(response.url);
		else keepFocus(() => showAnswer(form, fresh));
		(byID(form.id) ?? byID("stray"))?.querySelector("[role=alert]")?.focus();
	} catch (error) {
		say("unsure", `“${form.dataset.title}” may not have been carried out; it is safe to send it again. ${error.message}`);
	} finally {
		sending = false;
		form.ariaBusy = null;
		clearTimeout(timer);
		timer = setTimeout(update, interval / 4);
	}
}

// finish empties and closes a form whose command has been carried out. An answer settles the gate's other forms too.
function finish(form) {
	for (const settled of form.closest("#answers")?.querySelectorAll("form") ?? [form]) {
		drafts.discard(settled);
		settled.reset();
	}
	const opener = form.closest(".action");
	opener?.removeAttribute("open");
	opener?.querySelector("summary").focus({ preventScroll: true });
}

// showAnswer shows the document with which a form was answered.
function showAnswer(form, fresh) {
	byID("stray")?.remove();
	showReceipt(fresh);
	const stray = fresh.getElementById("stray");
	stray?.querySelector("label")?.remove(); // The text is kept as a draft.
	if (stray && fresh.getElementById("failure")) {
		// The page cannot be built just now, so it stays as it is, and the form gets the cause.
		form.querySelector(".problem")?.remove();
		form.querySelector("button").before(stray.querySelector(".problem"));
		return;
	}
	const again = fresh.getElementById(form.id);
	if (again) form.replaceWith(document.importNode(again, true));
	// Only an answer that was taken or refused is a reason to leave the gate that was being read.
	const showing = showingOf(document);
	if (showing === "0" || form.elements.seq || !again || showing === showingOf(fresh)) adopt(fresh, { asked: true });
}

// showField opens the way to the field that the address names, and puts the focus there.
function showField() {
	const field = location.hash.startsWith("#option-") && byID(location.hash.slice(1));
	if (!field) return;
	field.closest("details")?.setAttribute("open", "");
	field.focus();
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
addEventListener("hashchange", showField);
byID("moved").querySelector("button").addEventListener("click", () => update({ asked: true }));
byID("unsure").querySelector("button").addEventListener("click", () => say("unsure", ""));

// These parameters are for one visit, and not for an update or a reload.
const address = new URL(location);
for (const name of ["done", "open", "text"]) address.searchParams.delete(name);
history.replaceState(null, "", address);
showReceipt(document);
drafts.restore();
showField();
timer = setTimeout(update, interval);
