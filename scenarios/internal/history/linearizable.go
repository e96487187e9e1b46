package history

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
)

// ErrUndecided means that a check ran out of time.
var ErrUndecided = errors.New("the check of linearizability ran out of time")

// Linearizable holds if the writes, the GETs and the consistent LISTs of each object can be put into one order, which
// keeps to real time, and in which each finds what the one before it left. The context must have a deadline.
func Linearizable(ctx context.Context, operations []Operation) (*Contradiction, error) {
	names := map[string]bool{}
	for _, o := range operations {
		if o.Name != "" {
			names[o.Name] = true
		}
	}
	var first *Contradiction
	for _, name := range slices.Sorted(maps.Keys(names)) {
		found, err := registerOf(name, operations).check(ctx)
		if err != nil && first == nil {
			return nil, err
		}
		if found != nil && (first == nil || found.At.Before(first.At)) {
			first = found
		}
	}
	return first, nil
}

// register is the operations that bear on one object, in the order of their answers. Its state is the object's last write.
type register struct {
	name       string
	operations []*Operation
}

// closed is the state after the last answer, in which the writes that never took effect are let pass.
const closed WriteID = -1

func registerOf(name string, all []Operation) register {
	r := register{name: name}
	for i, o := range all {
		reads := o.Response != Unknown && (o.Verb == Get && o.Name == name || o.Verb == List && o.Freshness == Consistent)
		if reads || o.Verb.Writes() && o.Name == name {
			r.operations = append(r.operations, &all[i])
		}
	}
	slices.SortFunc(r.operations, func(a, b *Operation) int { return a.Answered.Compare(b.Answered) })
	return r
}

// step tells whether an operation can have had that response in a state, and gives the next. A nil one closes the history.
func (r register) step(state WriteID, o *Operation, response Response) (bool, WriteID) {
	if o == nil || state == closed {
		return o == nil || response == Unknown, closed
	}
	// A create is over no write, and a delete leaves none.
	switch applies := state == o.Over; {
	case response == NotFound:
		return state == absent, state
	case response == Conflict:
		return !applies, state
	case o.Verb.Writes():
		return applies, o.Write
	}
	found, _ := o.find(r.name)
	return state == found.WriteID, state
}

// holdsUpTo checks the history as it stood at the answer to one operation.
func (r register) holdsUpTo(ctx context.Context, last int) (bool, error) {
	origin, end := r.operations[0].Sent, r.operations[last].Answered
	at := func(moment time.Time) int64 { return int64(moment.Sub(origin)) }
	history := []porcupine.Operation{{Input: (*Operation)(nil), Output: Succeeded, Call: at(end) + 1, Return: at(end) + 2}}
	for i, o := range r.operations {
		switch {
		case i <= last && o.Response != Unknown:
			history = append(history, porcupine.Operation{Input: o, Output: o.Response, Call: at(o.Sent), Return: at(o.Answered)})
		case o.Verb.Writes() && o.Sent.Before(end) && (o.Response == Unknown || o.Response == Succeeded):
			history = append(history, porcupine.Operation{Input: o, Output: Unknown, Call: at(o.Sent), Return: math.MaxInt64})
		}
	}
	model := porcupine.Model{
		Init: func() any { return absent },
		Step: func(state, input, output any) (bool, any) {
			return r.step(state.(WriteID), input.(*Operation), output.(Response))
		},
	}
	deadline, _ := ctx.Deadline()
	result := porcupine.CheckOperationsTimeout(model, history, max(time.Until(deadline), time.Nanosecond))
	if result == porcupine.Unknown {
		return false, ErrUndecided
	}
	return result == porcupine.Ok, nil
}

func (r register) check(ctx context.Context) (*Contradiction, error) {
	if len(r.operations) == 0 {
		return nil, nil
	}
	if holds, err := r.holdsUpTo(ctx, len(r.operations)-1); holds || err != nil {
		return nil, err
	}
	// Out of time, the search ends at a later operation than the first that cannot be.
	culprit := sort.Search(len(r.operations)-1, func(i int) bool {
		holds, err := r.holdsUpTo(ctx, i)
		return !holds && err == nil
	})
	return r.explain(culprit), nil
}

// explain shows the first response that cannot be, the write that it rests on, the last write that was acknowledged before it,
// and the writes that ran beside it.
func (r register) explain(index int) *Contradiction {
	culprit := r.operations[index]
	seen, _ := culprit.find(r.name)
	var before *Operation
	var evidence []Entry
	for _, o := range r.operations {
		switch {
		case o == culprit || !o.Verb.Writes() || o.Response == NotFound || o.Response == Conflict || o.Sent.After(culprit.Answered):
		case o.Response == Succeeded && o.Answered.Before(culprit.Sent):
			if before != nil && before.Write != absent && (before.Write == seen.WriteID || before.Write == culprit.Over) {
				evidence = append(evidence, before.entry(r.name))
			}
			before = o
		case o.Answered.After(culprit.Sent) || o.Write != absent && o.Write == seen.WriteID:
			evidence = append(evidence, o.entry(r.name))
		}
	}
	message := culprit.about(r.name) + ", which no order of the writes explains"
	if before != nil {
		evidence = append(evidence, before.entry(r.name))
		message = culprit.about(r.name) + "; but before it was sent, " + before.about(r.name)
	}
	return &Contradiction{Finding: *found(violation.NotLinearizable, culprit.Sent, "%s", message), Evidence: append(evidence, culprit.entry(r.name))}
}
