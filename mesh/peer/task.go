package peer

import (
	"fmt"

	"feature-factory/mesh/ask"
)

// longText is the most bytes of text that a message keeps in memory while it waits for its turn.
// Asks can arrive far faster than they are carried out, and a thousand long ones would take over 100 MB.
const longText = 4 << 10

// A task is an inbound message that is ready to be served.
type task struct {
	in    *inbound
	place place
	// message is zero if textInStore is set. The inbound then lacks its text and its prepared reading too.
	message     ask.Message
	textInStore bool
}

func newTask(in *inbound, message ask.Message) task {
	return task{in: in, place: placeOf(message.Reading), message: message}
}

// newStoredTask is newTask for a message that the store has. It leaves a long text there until the message's turn.
func newStoredTask(in *inbound, message ask.Message) task {
	t := newTask(in, message)
	if t.place.inSequence && len(in.Message.Text) > longText {
		t.message = ask.Message{}
		t.textInStore = true
		in.Message.Text = ""
		in.Prepared = nil
	}
	return t
}

// loadInbox returns the tasks of the messages that have yet to be answered, oldest first. name is the peer's.
func loadInbox(store Store, name string) ([]task, error) {
	ids, err := store.OpenInboundIDs()
	if err != nil {
		return nil, err
	}
	var tasks []task
	for _, id := range ids {
		in := new(inbound)
		if err := store.Inbound(id, in); err != nil {
			return nil, fmt.Errorf("reading the inbox: %w", err)
		}
		tasks = append(tasks, newStoredTask(in, in.read(name)))
	}
	return tasks, nil
}

// takeMessage returns the message of a task whose turn it is. The task forgets it, since its goroutine may wait all night.
func (p *peer) takeMessage(t *task) ask.Message {
	if t.textInStore {
		return p.readAgain(t.in)
	}
	message := t.message
	t.message = ask.Message{}
	return message
}

// readAgain gives an inbound back its text from the store, and returns its message. If that fails,
// the message is a refusal. Trying again would hold up those behind it, of which one may be a cancel.
func (p *peer) readAgain(in *inbound) ask.Message {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.Withdrawn { // It has been stored anew, without its text.
		in.stop(errWithdrawn)
		return ask.Message{}
	}
	var stored inbound
	if err := p.Store.Inbound(in.ID, &stored); err != nil {
		p.warn(err, "cannot read an ask again", "ask", in.ID)
		stored.Prepared = &prepared{refusef("the message was stored, but cannot be read again: %v. Send it once more.", err)}
	}
	in.Message.Text = stored.Message.Text
	in.Prepared = stored.Prepared
	return in.read(p.desk.Name)
}
