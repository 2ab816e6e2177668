package fsm

// State is where a processor stands.
type State uint8

// The states. Stopped is not one that a live processor is ever in.
const (
	Disponible State = iota
	Validando
	Guardando
	Notificado
	Stopped
)

// States lists the states of a live processor.
var States = [...]State{Disponible, Validando, Guardando, Notificado}

func (s State) String() string {
	return [...]string{"Disponible", "Validando", "Guardando", "Notificado", "Stopped"}[s]
}
