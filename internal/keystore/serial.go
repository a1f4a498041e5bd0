package keystore

import (
	"errors"
	"fmt"
)

// input reads what Java's DataOutput wrote. After its first error it yields zeros.
type input struct {
	data []byte
	err  error
}

func (in *input) fail(err error) {
	if in.err == nil && err != nil {
		in.err, in.data = err, nil
	}
}

func (in *input) take(n uint64) []byte {
	if n > uint64(len(in.data)) {
		in.fail(errCutShort)
		return nil
	}
	b := in.data[:n:n]
	in.data = in.data[n:]
	return b
}

func (in *input) number(size uint64) (n uint64) {
	for _, b := range in.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (in *input) text() string { return string(in.take(in.number(2))) }

// The part of Java's serialization grammar that keys use.
const (
	streamHeader = 0xaced0005
	firstHandle  = 0x7e0000

	tcNull      = 0x70
	tcReference = 0x71
	tcClass     = 0x72
	tcObject    = 0x73
	tcString    = 0x74
	tcArray     = 0x75
	tcEndBlock  = 0x78
	tcEnum      = 0x7e

	// maxItems bounds one object's nesting, time and memory. A sealed key has about 20.
	maxItems = 200
)

// A javaObject has the fields of a serialized object that are strings or byte arrays.
type javaObject map[string][]byte

// An item is a class description, an object, or the bytes of a string or array.
type item struct {
	bytes  []byte
	object javaObject
	class  string
	fields []string // with those of its superclasses first
}

type objectStream struct {
	*input
	handles []*item
	items   int
}

// readJavaObject reads a stream that holds one object. Nothing in it is run or looked up.
func readJavaObject(in *input) javaObject {
	if in.number(4) != streamHeader {
		in.fail(errors.New("a secret key is not a serialized Java object"))
	}
	return (&objectStream{input: in}).next().object
}

func (s *objectStream) next() *item {
	it := &item{}
	if s.items++; s.items > maxItems {
		s.fail(errors.New("a secret key is too complex"))
	}
	tag := s.number(1)
	if s.err != nil || tag == tcNull {
		return it
	}
	var class *item
	switch tag {
	case tcReference:
		if i := s.number(4) - firstHandle; i < uint64(len(s.handles)) {
			return s.handles[i]
		}
		s.fail(errors.New("a secret key has a dangling reference"))
		return it
	case tcObject, tcArray, tcEnum:
		class = s.next()
	}
	s.handles = append(s.handles, it)
	switch {
	case tag == tcClass:
		s.describe(it)
	case tag == tcString:
		it.bytes = s.take(s.number(2))
	case tag == tcArray && class.class == "[B":
		it.bytes = s.take(s.number(4))
	case tag == tcEnum:
		s.next()
	case tag == tcObject:
		it.object = javaObject{}
		for i := 0; i < len(class.fields) && s.err == nil; i++ {
			it.object[class.fields[i]] = s.next().bytes
		}
	default:
		s.fail(fmt.Errorf("a secret key holds the unexpected item %#x", tag))
	}
	return it
}

func (s *objectStream) describe(class *item) {
	class.class = s.text()
	s.take(8 + 1) // serialVersionUID and flags
	var fields []string
	for n := s.number(2); n > 0 && s.err == nil; n-- {
		if kind := s.number(1); kind != 'L' && kind != '[' {
			s.fail(fmt.Errorf("class %q is not that of a secret key", class.class))
		}
		fields = append(fields, s.text())
		s.next() // the field's type
	}
	if s.number(1) != tcEndBlock {
		s.fail(fmt.Errorf("class %q is annotated", class.class))
	}
	class.fields = append(append([]string(nil), s.next().fields...), fields...)
}
