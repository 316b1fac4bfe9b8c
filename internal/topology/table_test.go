package topology

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
)

func TestTableDecoding(t *testing.T) {
	for text, want := range map[string]Table{
		`{}`:                                nil,
		`[]`:                                nil,
		`null`:                              nil,
		`{"n": 9007199254740993}`:           {"n": Int(9007199254740993)},
		`{"n": "7", "m": 7}`:                {"n": Text("7"), "m": Int(7)},
		`{"s": "\u0061<é"}`:                 {"s": Text("a<é")},
		`{"s": "", "b": true}`:              {"s": Text(""), "b": True},
		`{"t": {"b": [1, 2], "a": null}}`:   {"t": `{"a":null,"b":[1,2]}`},
		`{"erlang": 1.0e-5, "go": 0.00001}`: {"erlang": "0.00001", "go": "0.00001"},
		`{"list": [2.50, 1.0e3]}`:           {"list": "[2.5,1000]"},
	} {
		g := NewWithT(t)
		var table Table
		g.Expect(json.Unmarshal([]byte(text), &table)).To(Succeed(), text)
		g.Expect(table).To(Equal(want), text)
	}
	for _, text := range []string{`[1]`, `"x"`, `7`, `{"a":`} {
		NewWithT(t).Expect(json.Unmarshal([]byte(text), new(Table))).NotTo(Succeed(), text)
	}
}

// A table that changed on its way through the status would look like drift for ever.
func FuzzTableSurvivesEncoding(f *testing.F) {
	for _, seed := range []string{`{"a":1}`, `{"a":{"z":1.50,"b":["\ud800",1e999]}}`, `{"<":"&","":-0.0}`, `{"a":1e20}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var first, second Table
		if json.Unmarshal(text, &first) != nil {
			t.Skip()
		}
		g := NewWithT(t)
		encoded, err := json.Marshal(first)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(json.Unmarshal(encoded, &second)).To(Succeed())
		g.Expect(second.String()).To(Equal(first.String()))
	})
}
