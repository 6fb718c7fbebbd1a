// The example inputs of the Checksum and Formula pages, by button label. Each page opens on its first example.

export const CAPTURE_EXAMPLES = {
  Modbus: `01 06 00 BD 01 51 D9 82
01 06 00 F0 01 47 C8 5B
01 03 01 F3 01 52 34 68
01 03 00 C7 00 56 74 09
01 03 00 9A 00 6A E5 CA
02 04 01 DA 01 5E 50 56
11 03 01 31 00 12 97 64
11 03 01 DF 01 36 F6 DA`,
  "CAN log": `can0  1A3   [8]  9A 00 03 90 B3 03 76 5F
can0  1A3   [8]  0C 01 03 B1 53 02 35 5D
can0  1A3   [8]  38 02 03 D6 91 00 20 61
can0  1A3   [8]  B3 03 04 F5 B0 00 D2 5C
can0  1A3   [8]  C4 04 04 21 DA 03 3C 5A
can0  1A3   [8]  13 05 04 50 17 03 A9 62
can0  1A3   [8]  41 06 04 72 78 00 9E 5A
can0  1A3   [8]  44 07 04 8A 10 01 D0 5E
can0  1A3   [8]  7A 08 04 B4 4F 00 AD 5F
can0  1A3   [8]  CB 09 04 D5 C1 03 EB 62
can0  1A3   [8]  A1 0A 05 09 34 02 DC 5D
can0  1A3   [8]  39 0B 05 28 84 02 AD 5A`,
  "GPS sentences": `$GPGLL,4923.10,N,12319.89,W,225410,A*3C
$GPGLL,4918.83,N,12314.39,W,225413,A*3B
$GPGLL,4921.30,N,12312.20,W,225416,A*32
$GPGLL,4921.70,N,12313.99,W,225419,A*3A
$GPGLL,4919.18,N,12319.26,W,225422,A*39
$GPGLL,4921.48,N,12313.51,W,225425,A*3A
$GPGLL,4920.41,N,12316.30,W,225428,A*3D
$GPGLL,4924.59,N,12311.19,W,225431,A*34
$GPGLL,4919.32,N,12316.65,W,225434,A*3E
$GPGLL,4918.69,N,12316.41,W,225437,A*34`,
};

export const TABLE_EXAMPLES = {
  Hash: `key,hash
0xabb8e5a8,0xccd3cf95
0xce14abee,0xce14823d
0x05cc99f5,0x6bc91b06
0xced53525,0x43267ac7
0x7806adc0,0xb95b6946
0x83ec603f,0x79cbfd9d
0xa1570476,0x8316f814
0x492a477c,0x8c62e4aa
0xfac210ed,0xed4e9db1
0x0dce670a,0x31f32cdd
0x4726028f,0xb0f3ac8d
0x62247685,0x7b209f3b
0x923923c4,0x7bdc4dc1
0x6891b332,0xdca077e6
0x218d35ce,0x6977df50
0x0b9727b5,0x231f342f
0x00428ab4,0xb3e86ce8
0x0c7b62a5,0x6bf936af
0x2618b890,0x8af84b83
0xffca0181,0x219d0300`,
  Temperature: `celsius,fahrenheit
0,32
3,37
7,44
12,53
16,60
21,69
24,75
29,84
33,91
37,98
42,107
58,136
65,149
71,159
86,186
94,201
100,212`,
};

export const EXPRESSION_EXAMPLES = {
  "Obfuscated sum": "(x | y) * 3 - (x ^ y) * 2 - (x & ~y) - (~x & y) + ((x ^ y) & ~(x & y)) - (x & y)",
  "Decompiled C": `v3 = (a1 | a2) - (a1 & a2);
v4 = (v3 ^ a3) + 2 * (v3 & a3);
return ~v4 + 1;`,
};

export const SEQUENCE_EXAMPLES = {
  "C rand()": "41, 18467, 6334, 26500, 19169, 15724, 11478, 29358",
  Fibonacci: "1 1 2 3 5 8 13 21 34 55 89 144 233 377 610 987",
};
