// This module keeps what has been typed and not sent, for as long as the tab is open.
// A draft belongs to a page and a verb, so a reply that was meant for one gate is still there at the next.

const drafts = new Map(Object.entries(JSON.parse(stored() ?? "{}"))); // Each has a title, and its form's values by name.
const filled = new WeakSet(); // These forms have been given their drafts.

const verbOf = (form) => form.elements.verb.value;
const fieldsOf = (form) => [...form.querySelectorAll("textarea, select, input:not([type=hidden])")];

// A browser may refuse its storage. Drafts then last until the page is left.
function stored() {
	try {
		return sessionStorage.getItem(location.pathname);
	} catch {
		return null;
	}
}

function store() {
	try {
		sessionStorage.setItem(location.pathname, JSON.stringify(Object.fromEntries(drafts)));
	} catch {}
}

// save notes what a form has now.
function save(form) {
	const values = new FormData(form);
	const typed = fieldsOf(form).map(({ name }) => [name, values.get(name) ?? ""]);
	drafts.set(verbOf(form), { title: form.dataset.title, values: Object.fromEntries(typed) });
	store();
}

// discard forgets a form's draft.
export function discard(form) {
	drafts.delete(verbOf(form));
	store();
}

// fill gives a form its draft, and opens it. If a link has put other text there, the draft is set aside.
function fill(form) {
	const draft = drafts.get(verbOf(form));
	const given = form.elements.text?.value;
	if (given) {
		if (draft?.values.text?.trim() && draft.values.text.trim() !== given.trim()) drafts.set(`aside-${Date.now()}`, draft);
		return save(form);
	}
	for (const field of draft ? fieldsOf(form) : []) {
		const value = draft.values[field.name];
		if (!value) continue;
		if (field.type === "checkbox") field.checked = true;
		else field.value = value;
		// Of the forms that open, only one can be open. The stylesheet marks the others that have text.
		const details = field.closest("details");
		if (details && !(details.name && document.querySelector(".action[open]"))) details.open = true;
	}
}

// restore puts each draft into its form, and shows the text of those whose form is not on the page.
export function restore() {
	const forms = [...document.querySelectorAll("form[data-title]")].filter((form) => fieldsOf(form).length > 0);
	for (const form of forms.filter((form) => !filled.has(form))) {
		filled.add(form);
		fill(form);
	}
	const shelf = document.getElementById("drafts");
	const homeless = new Map([...drafts].filter(([key, { values }]) => values.text?.trim() && !forms.map(verbOf).includes(key)));
	for (const card of [...shelf.children]) {
		if (!homeless.delete(card.dataset.key)) card.remove();
	}
	for (const [key, draft] of homeless) shelf.append(cardOf(key, draft));
}

function cardOf(key, { title, values }) {
	const card = document.getElementById("draft").content.firstElementChild.cloneNode(true);
	card.dataset.key = key;
	card.querySelector("q").textContent = title;
	card.querySelector("textarea").value = values.text;
	card.querySelector("button").addEventListener("click", () => {
		drafts.delete(key);
		store();
		restore();
	});
	return card;
}

document.addEventListener("input", ({ target }) => target.form?.matches("[data-title]") && save(target.form));
