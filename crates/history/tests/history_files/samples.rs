//! Histories that the tests of the `log` command use too.

/// A way whose nodes move before, while and after they are its nodes.
pub const WAY: &str = "
    n1 v1 t2001 x1 y1 \n n1 v2 t2002 Tonly=tags x1 y1 \n n1 v3 t2003 c5 i7 uann x2 y1 \n n1 v4 t2007 x3 y1
    n2 v1 t2001 x1 y2 \n n2 v2 t2003 c5 i7 uann x9 y9 \n n2 v3 t2003 c5 i7 uann x2 y2 \n n2 v4 t2005 x3 y2
    n2 v5 dD t2008 \n n2 v6 t2010 x4 y2 \n n3 v1 t2005 x1 y3
    w1 v1 t2001 Nn1,n2,n1 \n w1 v2 t2005 Nn2,n3 \n w1 v3 dD t2009";
