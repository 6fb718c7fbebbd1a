; The average of two unsigned words, rounded down, without a wider type.
(set-logic BV)
(define-sort Word () (_ BitVec 32))
(synth-fun average ((x Word) (y Word)) Word
  ((S Word))
  ((S Word (x y (bvadd S S) (bvand S S) (bvxor S S) (bvlshr S #x00000001)))))
(declare-var x Word)
(declare-var y Word)
(constraint (= (average x y) ((_ extract 32 1) (bvadd ((_ zero_extend 1) x) ((_ zero_extend 1) y)))))
(check-synth)
