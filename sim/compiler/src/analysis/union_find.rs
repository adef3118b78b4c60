//! Disjoint sets of small integers.

#[derive(Default)]
pub struct UnionFind {
    parents: Vec<u32>,
}

impl UnionFind {
    pub fn add(&mut self) -> usize {
        self.parents.push(self.parents.len() as u32);
        self.parents.len() - 1
    }

    pub fn len(&self) -> usize {
        self.parents.len()
    }

    pub fn find(&mut self, mut member: usize) -> usize {
        while self.parents[member] as usize != member {
            self.parents[member] = self.parents[self.parents[member] as usize];
            member = self.parents[member] as usize;
        }
        member
    }

    /// The joined set keeps the representative of `into`.
    pub fn join(&mut self, member: usize, into: usize) {
        let (member, into) = (self.find(member), self.find(into));
        self.parents[member] = into as u32;
    }
}
