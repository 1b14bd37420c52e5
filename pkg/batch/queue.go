package batch

// queue is a key's waiting calls.
type queue[In, Out any] struct {
	lanes   [2]lane[In, Out] // urgent, then ordinary
	workers int
}

func (q *queue[In, Out]) waiting() int { return q.lanes[0].waiting + q.lanes[1].waiting }

type lane[In, Out any] struct {
	groups  []*group[In, Out]
	waiting int
}

// group is calls that will be in one batch, and so share the news of its end.
type group[In, Out any] struct {
	calls []*Call[In, Out]
	done  chan struct{}
}

func (l *lane[In, Out]) add(call *Call[In, Out], maxBatch int) (done <-chan struct{}) {
	if len(l.groups) == 0 || len(l.groups[len(l.groups)-1].calls) == maxBatch {
		l.groups = append(l.groups, &group[In, Out]{done: make(chan struct{})})
	}
	last := l.groups[len(l.groups)-1]
	last.calls, l.waiting = append(last.calls, call), l.waiting+1
	return last.done
}

func (l *lane[In, Out]) take() (first group[In, Out]) {
	if len(l.groups) > 0 {
		first, l.groups[0], l.groups = *l.groups[0], nil, l.groups[1:]
		l.waiting -= len(first.calls)
	}
	return first
}
