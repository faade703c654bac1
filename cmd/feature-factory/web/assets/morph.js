// This module makes the page like a fresh one, without disturbing what its reader is using.

let pointed = null; // This is the button on which the pointer rests.
document.addEventListener("pointerover", ({ target }) => (pointed = target.closest("#page :is(button, .button)")));
document.addEventListener("pointerout", () => (pointed = null));

// refresh makes a node like a fresh one. What the reader points at, has selected or is typing in stays where it is,
// dimmed if the fresh node lacks it. That does not hold for a change which the reader has asked for.
export function refresh(node, fresh, { asked }) {
	const selection = getSelection();
	const selected = selection.isCollapsed ? null : selection.anchorNode.parentElement;
	const typing = document.activeElement.closest("form textarea");
	const inUse = (part) => part.contains(pointed) || part.contains(typing) || (selected && selection.containsNode(part, true));
	keepFocus(() => {
		if (asked) keepStill(null, () => morph(node, fresh, () => false));
		else keepStill(pointed ?? selected, () => morph(node, fresh, inUse));
	});
}

// keepFocus makes a change, and gives the focus back. If its element has gone, the nearest one around that gets it.
// The next Tab then goes on from there, and a second Enter presses no button that has taken the first one's place.
export function keepFocus(change) {
	const focused = document.activeElement;
	const around = [];
	for (let element = focused; element; element = element.parentElement) around.push(element.id);
	change();
	if (document.activeElement !== document.body || focused === document.body) return;
	const candidates = [focused, ...around.map((id) => id && document.getElementById(id))];
	const nearest = candidates.find((element) => element && element.checkVisibility());
	if (nearest?.tabIndex < 0) nearest.tabIndex = -1;
	nearest?.focus({ preventScroll: true });
}

// keepStill makes a change, and then scrolls so that an element on the screen has not moved.
// Where the page cannot scroll that far, it gets a margin until the next change.
function keepStill(element, change) {
	const before = element?.getBoundingClientRect();
	const { style } = document.body;
	style.padding = "";
	change();
	if (!before?.height || before.bottom < 0 || before.top > innerHeight || !element.checkVisibility()) return;
	const drift = () => element.getBoundingClientRect().top - before.top;
	scrollBy(0, drift());
	if (drift() <= -1) style.paddingTop = `${-drift()}px`;
	if (drift() >= 1) {
		style.paddingBottom = `${innerHeight + drift()}px`;
		scrollBy(0, drift());
	}
}

// morph touches only what differs. It leaves alone forms with their text and their key, and a gate's evidence.
function morph(node, fresh, inUse) {
	if (node.nodeType !== Node.ELEMENT_NODE) return morphText(node, fresh.data);
	node.removeAttribute("data-gone");
	if (node.matches("form, [data-fixed]")) return;
	morphAttributes(node, fresh);

	const keyOf = (child) => `${child.nodeName}#${child.id ?? ""}`;
	const spare = Map.groupBy(node.childNodes, keyOf);
	const pairs = [...fresh.childNodes].map((child) => [spare.get(keyOf(child))?.shift(), child]);
	const kept = new Set();
	for (const gone of [...spare.values()].flat()) {
		const isElement = gone.nodeType === Node.ELEMENT_NODE;
		if (isElement && gone.matches("[data-sticky]")) {
			kept.add(gone);
		} else if (isElement && inUse(gone)) {
			kept.add(gone);
			gone.setAttribute("data-gone", "");
		} else {
			gone.remove();
		}
	}
	// An element that is moved loses its selection, so it is the white space around it that gives way.
	let next = node.firstChild;
	for (const [old, child] of pairs) {
		const givesWay = (other) => old?.nodeType === Node.ELEMENT_NODE && other !== old && other?.nodeType === Node.TEXT_NODE;
		while (kept.has(next) || givesWay(next)) next = next.nextSibling;
		if (old && old === next) next = next.nextSibling;
		else node.insertBefore(old ?? child, next);
		if (old) morph(old, child, inUse);
	}
}

// morphText replaces only the end that differs, which leaves a selection before that as it is.
function morphText(node, text) {
	if (node.data === text) return;
	let same = 0;
	while (node.data[same] === text[same]) same++;
	node.replaceData(same, node.length, text.slice(same));
}

// morphAttributes leaves alone what is open, and what lets an element hold the focus.
function morphAttributes(node, fresh) {
	for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
		const value = fresh.getAttribute(name);
		if (name === "open" || name === "tabindex" || value === node.getAttribute(name)) continue;
		if (value === null) node.removeAttribute(name);
		else node.setAttribute(name, value);
	}
}
